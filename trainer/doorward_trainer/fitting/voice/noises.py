"""Synthetic noises, rooms and microphones. No recording of a noise is needed, or used."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft

from doorward.arrays import Floats
from doorward.media import SAMPLE_RATE_HZ

_NOISE_SAMPLES = 2**16
_TIMES_S = np.arange(_NOISE_SAMPLES) / SAMPLE_RATE_HZ


def noise_bank(speech: Sequence[Floats], count: int, random: Generator) -> list[Floats]:
    """Noises of four seconds and unit power: hiss, rumble, motors, knocks, cries, babble and mixtures."""

    def babble(random: Generator) -> Floats:
        talkers = [
            np.resize(
                np.concatenate([speech[i] for i in random.integers(len(speech), size=8)]), _NOISE_SAMPLES
            )
            for _ in range(random.integers(5, 12))
        ]
        return np.asarray(sum(np.roll(_unit(each), random.integers(_NOISE_SAMPLES)) for each in talkers))

    kinds = (_hiss, _hiss, _gusts, _motor, _motor, _knocks, _knocks, _cries, babble)
    plain = [_unit(_coloured(kinds[index % len(kinds)](random), random)) for index in range(count)]
    return [_unit(noise + plain[random.integers(count)] * 10 ** random.uniform(-2, -0.2)) for noise in plain]


def microphone(length: int, random: Generator, spread_db: float = 4.0) -> Floats:
    """A smooth random amplitude response, for the real transform of `length` samples."""
    hertz = fft.rfftfreq(length, 1 / SAMPLE_RATE_HZ)
    gains_db = random.normal(0, spread_db / 2, 9) + np.linspace(-1, 1, 9) * random.normal(0, spread_db)
    curve = np.interp(hertz, np.geomspace(700, 8700, 9) - 700, 10 ** (gains_db / 20))
    return np.asarray(curve * hertz**2 / (hertz**2 + random.uniform(20, 200) ** 2), np.float32)


def echo(random: Generator) -> Floats:
    """A room's impulse response without the direct sound, whose energy counts as 1."""
    decay_s = random.uniform(0.15, 0.7)
    times_s = _TIMES_S[: int(decay_s * SAMPLE_RATE_HZ)]
    tail = random.standard_normal(len(times_s)) * 10 ** (-3 * times_s / decay_s) * (times_s > 0.004)
    return np.asarray(tail / np.linalg.norm(tail) * 10 ** (random.uniform(-16, -2) / 20), np.float32)


def _unit(samples: Floats) -> Floats:
    return np.asarray(samples / (samples.std() + 1e-9), np.float32)


def _wander(random: Generator, rate_hz: float) -> Floats:
    """A curve of about unit spread that turns `rate_hz` times a second."""
    knots = int(rate_hz * _TIMES_S[-1]) + 2
    return np.interp(_TIMES_S, np.linspace(0, _TIMES_S[-1], knots), random.standard_normal(knots))


def _coloured(samples: Floats, random: Generator) -> Floats:
    hertz = fft.rfftfreq(_NOISE_SAMPLES, 1 / SAMPLE_RATE_HZ)
    knots = random.integers(4, 24)
    bumps_db = np.interp(hertz, np.geomspace(200, 8200, knots) - 200, random.normal(0, 5, knots))
    slope_db = np.log2(hertz + 100) * random.uniform(-6, 2)
    return np.asarray(fft.irfft(fft.rfft(samples) * 10 ** ((bumps_db + slope_db) / 20)))


def _hiss(random: Generator) -> Floats:
    return random.standard_normal(_NOISE_SAMPLES)


def _gusts(random: Generator) -> Floats:
    swell = _wander(random, 2 ** random.uniform(-1, 4.5))
    return np.asarray(_hiss(random) * np.exp(swell * random.uniform(0.2, 0.8)))


def _harmonics(pitch_hz: Floats, random: Generator) -> Floats:
    orders = np.arange(1, max(2, min(120, int(7000 / pitch_hz.max()))))
    spectrum = random.standard_normal((len(orders), 2)) @ [1, 1j] / orders ** random.uniform(0, 1)
    period = fft.irfft(np.concatenate([[0], spectrum]), 2048)
    return _unit(period[(np.cumsum(pitch_hz) * 2048 / SAMPLE_RATE_HZ).astype(int) % 2048])


def _motor(random: Generator) -> Floats:
    drift = _wander(random, random.uniform(0.3, 3)) * random.uniform(0, 0.2) + _wander(random, 60) * 0.01
    tone = _harmonics(2 ** random.uniform(3.5, 9) * np.exp(drift), random)
    rasp = _hiss(random) * np.abs(tone) * random.uniform(0, 1.2)
    return np.asarray((tone + rasp) * np.exp(_wander(random, 2) * random.uniform(0, 0.4)))


def _knocks(random: Generator) -> Floats:
    samples = np.zeros(2 * _NOISE_SAMPLES)
    for start in random.integers(_NOISE_SAMPLES, size=int(2 ** random.uniform(1.5, 6.5))):
        decay_s = 2 ** random.uniform(-9, -3.5)
        times_s = _TIMES_S[: int(5 * decay_s * SAMPLE_RATE_HZ)]
        ring = np.sin(2 * np.pi * random.uniform(200, 7500, (3, 1)) * times_s).sum(axis=0)
        knock = ring * random.uniform() ** 2 + random.standard_normal(len(times_s)) * random.uniform()
        samples[start : start + len(knock)] += knock * np.exp(-times_s / decay_s) * random.lognormal(0, 0.8)
    return samples[:_NOISE_SAMPLES]


def _cries(random: Generator) -> Floats:
    """Bursts pitched above a speaking voice: animals, infants, horns and sirens."""
    swell = _wander(random, random.uniform(2, 10))
    bursts = np.clip(swell - np.quantile(swell, random.uniform(0.3, 0.85)), 0, 0.6)
    glide = bursts * random.uniform(0, 0.6) + _wander(random, 200) * random.uniform(0, 0.06)
    tone = _harmonics(2 ** random.uniform(8.5, 10.5) * np.exp(glide), random)
    return (tone + _hiss(random) * random.uniform(0, 0.6)) * bursts
