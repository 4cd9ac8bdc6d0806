"""An enrolment as it would have sounded in a street, so that a person's digits are still known there."""

import numpy as np

from doorward.arrays import Floats
from doorward.media import SAMPLE_RATE_HZ

_SNR_DB = 7.0
# How each noise's amplitude falls with frequency, as a power: hiss, rain and traffic.
_TILTS = (0.0, 0.5, 1.0)
_GUST_SAMPLES = SAMPLE_RATE_HZ // 5
_GUSTINESS = 0.5


def in_streets(samples: Floats) -> list[Floats]:
    """Copies under gusty noise of several colours; the same ones for the same samples."""
    random, size = np.random.default_rng(len(samples)), 1 << len(samples).bit_length()
    hertz, moments = np.fft.rfftfreq(size, 1 / SAMPLE_RATE_HZ), np.arange(len(samples)) / _GUST_SAMPLES
    white = np.fft.rfft(random.standard_normal(size, np.float32))
    copies = []
    for tilt in _TILTS:
        swell = random.lognormal(0, _GUSTINESS, int(moments[-1]) + 2)
        noise = np.fft.irfft(white / (hertz + 200) ** tilt)[: len(samples)]
        noise *= np.interp(moments, np.arange(len(swell)), swell)
        noise *= samples.std() / noise.std() * 10 ** (-_SNR_DB / 20)
        copies.append(samples + noise.astype(np.float32))
    return copies
