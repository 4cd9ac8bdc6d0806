"""What every source of pictures and sound delivers."""

from dataclasses import dataclass

from doorward.arrays import Floats, Pixels

SAMPLE_RATE_HZ = 16_000
DIGITS = tuple("0123456789")

# The digits of a prompt, each one of DIGITS. Training transcripts may hold other words too.
Words = tuple[str, ...]


@dataclass(frozen=True)
class Frame:
    time_s: float
    rgb: Pixels  # (height, width, 3), upright and not mirrored


@dataclass(frozen=True)
class Sound:
    time_s: float  # of the first sample, on the frames' clock
    samples: Floats  # (samples,) float32, mono at SAMPLE_RATE_HZ, full scale 1
