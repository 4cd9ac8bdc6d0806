"""Judging a picture's light and a sound's level. Each returns a finding, or raises with the cure."""

import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.errors import DoorwardError

DARKEST = 40
BRIGHTEST = 220
QUIETEST_SPEECH_DB = -35
LOUDEST_DB = -1


def light_level(rgb: Pixels) -> str:
    level = round(float(rgb.mean()))
    if level < DARKEST:
        raise DoorwardError(f"Too dark ({level} of 255). Light the visitor's face from the front.")
    if level > BRIGHTEST:
        raise DoorwardError(f"Washed out ({level} of 255). Shade the lens, or turn it from the sun.")
    return f"{level} of 255"


def sound_level(samples: Floats, *, of_speech: bool) -> str:
    if not samples.any():
        raise DoorwardError(
            "The microphone gives pure silence. Unmute it in `alsamixer`, check microphone.device, "
            "and on macOS allow it under Privacy & Security > Microphone."
        )
    peak_db = 20 * np.log10(np.abs(samples).max())
    if peak_db > LOUDEST_DB:
        raise DoorwardError("The sound is clipped. Lower the capture gain in `alsamixer`.")
    if of_speech and peak_db < QUIETEST_SPEECH_DB:
        raise DoorwardError(f"Speech peaks at only {peak_db:.0f} dB. Raise the capture gain in `alsamixer`.")
    return f"peak {peak_db:.0f} dBFS"
