"""Speech features, the voice experts and the spoken challenge."""
