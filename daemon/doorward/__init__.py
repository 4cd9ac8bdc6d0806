"""Everything that runs at the door."""
