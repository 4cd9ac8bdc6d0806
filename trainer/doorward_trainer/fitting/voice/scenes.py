"""Recordings as a door might hear them: another voice, microphone, room and street."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft

from doorward.arrays import Floats
from doorward.media import SAMPLE_RATE_HZ
from doorward_trainer.fitting.voice.noises import echo, microphone


@dataclass(frozen=True)
class Scene:
    dry: Floats  # the voice through the microphone alone
    heard: Floats  # with echo and noise


def sped_up(samples: Floats, factor: float) -> Floats:
    """Pitch and formants move with the speed, so this passes for another speaker."""
    return np.asarray(soxr.resample(samples, SAMPLE_RATE_HZ * factor, SAMPLE_RATE_HZ, "LQ"))


def stage(
    samples: Floats,
    noises: Sequence[Floats],
    random: Generator,
    *,
    snr_db: float,
    room: bool = False,
    spread_db: float = 4.0,
    narrow: bool = False,
) -> Scene:
    """`spread_db` is how far the microphone is from flat; a `narrow` one passes nothing above 4 kHz."""
    length = fft.next_fast_len(len(samples) + room * SAMPLE_RATE_HZ // 2, real=True)
    spectrum = fft.rfft(samples, length) * microphone(length, random, spread_db)
    dry = fft.irfft(spectrum, length)[: len(samples)]
    wet = dry + fft.irfft(spectrum * fft.rfft(echo(random), length), length)[: len(samples)] if room else dry
    noise = noises[int(random.integers(len(noises)))]
    noise = np.resize(np.roll(noise, random.integers(len(noise))), len(samples))
    heard = wet + noise * np.float32(wet.std() * 10 ** (-snr_db / 20))
    return Scene(narrowed(dry), narrowed(heard)) if narrow else Scene(dry, heard)


def narrowed(samples: Floats) -> Floats:
    return np.resize(sped_up(sped_up(samples, 2), 0.5), len(samples))
