"""Setting a door up: the self-check, and help with aiming."""
