"""Short overlapping frames of sound, and their energy in mel bands."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from doorward.arrays import Floats, Ints
from doorward.media import SAMPLE_RATE_HZ

FRAME_SAMPLES = 512
HOP_SAMPLES = 160
FRAMES_PER_S = SAMPLE_RATE_HZ // HOP_SAMPLES
BANDS = 48
# Levels are natural logarithms of power. This is one decibel in that unit.
DB = float(np.log(10) / 10)

WINDOW = np.hanning(FRAME_SAMPLES + 2)[1:-1].astype(np.float32)
_PRE_EMPHASIS = 0.95
# About the rounding noise of 16-bit sound, so that digital silence has a finite level.
_SILENT_POWER = np.float32(1e-8)


def _mel_filters() -> Floats:
    """(frequencies, BANDS) triangles from 70 to 7,600 Hz, with the pre-emphasis folded in."""
    hertz = np.fft.rfftfreq(FRAME_SAMPLES, 1 / SAMPLE_RATE_HZ)
    corners = np.geomspace(700 + 70, 700 + 7600, BANDS + 2) - 700
    triangles = np.stack([np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(BANDS)], 1)
    # Only the square root of the usual tilt: enough to weigh consonants in, and to keep hiss from ruling.
    tilt = np.abs(1 - _PRE_EMPHASIS * np.exp(-2j * np.pi * hertz / SAMPLE_RATE_HZ))
    return np.asarray(triangles * tilt[:, None], np.float32)


# OpenCV packs a spectrum as the real and imaginary part of each frequency in turn, less two zeros.
_FILTERS = _mel_filters()[np.arange(1, FRAME_SAMPLES + 1) // 2]


def frames_of(samples: Floats) -> Floats:
    """A (frames, FRAME_SAMPLES) view of every whole frame."""
    count = max(0, (len(samples) - FRAME_SAMPLES) // HOP_SAMPLES + 1)
    step = samples.strides[0]
    return as_strided(samples, (count, FRAME_SAMPLES), (HOP_SAMPLES * step, step), writeable=False)


def band_levels(samples: Floats) -> Floats:
    """(frames, BANDS) log power."""
    frames = np.multiply(frames_of(samples), WINDOW, dtype=np.float32)
    # Several times as quick as numpy's transform, but it refuses an empty array.
    parts = np.asarray(cv2.dft(frames, frames, cv2.DFT_ROWS), np.float32) if len(frames) else frames
    return np.asarray(np.log(np.square(parts, out=parts) @ _FILTERS + _SILENT_POWER))


def total_levels(levels: Floats) -> Floats:
    """(..., BANDS) -> (...): the log power of all bands together."""
    total: Floats = np.log(np.exp(levels).sum(axis=-1))
    return total


def boundary_s(frame: Ints) -> Floats:
    """The time between each frame and the one before it, from the first sample."""
    return (frame * HOP_SAMPLES + (FRAME_SAMPLES - HOP_SAMPLES) / 2) / SAMPLE_RATE_HZ


def pre_emphasised(samples: Floats) -> Floats:
    return np.concatenate([samples[:1], samples[1:] - np.float32(_PRE_EMPHASIS) * samples[:-1]])
