"""What the models see of a recording."""

from dataclasses import dataclass

import numpy as np

from doorward.arrays import Bools, Floats
from doorward.voice.detector import SHARE_EXPONENT, Detection, Detector
from doorward.voice.lpcc import lpcc, squashed_energy
from doorward.voice.spectrum import BANDS, DB, band_levels, total_levels

SPEECH_THRESHOLD = 0.5
CEPSTRA = 18
_TRUST_GROUPS = 6
CUES = CEPSTRA + _TRUST_GROUPS
# The frames around the present one whose cues are projected into its features.
CONTEXT_FRAMES = np.array([-11, -7, -4, -2, 0, 2, 4, 7, 11])

# Taking more than this from a band leaves the detector's mistakes, not the speech.
_LEAST_SHARE = 0.03
# What is this far below the speech's mean level in a band would not be heard in a street, so it never counts.
_FLOOR = 22 * DB
_SPECTRUM_FLOOR = 50 * DB
_LOUD = -15 * DB
_DELTA_FRAMES = 2
# (BANDS, BANDS) orthonormal: band levels times this are the mel cepstrum.
COSINES = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(BANDS))).astype(np.float32)
COSINES /= np.linalg.norm(COSINES, axis=0)


@dataclass(frozen=True)
class Features:
    # (frames, CUES) mel cepstra, and where noise hides the voice. For the papers: 12 LPCC and the energy.
    cues: Floats
    frames: Floats  # (frames, dimensions) for the HMMs: the cues with their surroundings
    spectra: Floats  # (frames, BANDS) log power without the noise, relative to the speech's mean level
    trust: Floats  # (frames, BANDS) from 0 to 1: how far each of those is the voice's own
    speech: Floats  # (frames,) the detector's belief, from 0 to 1
    snr_db: float

    @property
    def is_speech(self) -> Bools:
        return self.speech > SPEECH_THRESHOLD

    @property
    def is_loud(self) -> Bools:
        """Speech that can be no breath, echo or fading end of a word."""
        return self.is_speech & (total_levels(self.spectra) > _LOUD)


def features_of(detector: Detector, projection: Floats | None, samples: Floats) -> Features:
    """A whole recording at once. A stream gives the same."""
    return extract(samples, detector.detect(band_levels(samples)), projection)


def extract(samples: Floats, detection: Detection, projection: Floats | None) -> Features:
    """`projection` is (context frames x CUES, dimensions). Without one, the features are the papers'."""
    heard = np.exp(detection.levels)
    clean = heard * np.maximum(detection.shares ** np.float32(1 / SHARE_EXPONENT), _LEAST_SHARE)
    weights = detection.speech**2 + np.float32(1e-6)
    weights /= weights.sum()
    level = weights @ clean.sum(axis=1)
    spectra = np.log(clean / level + np.float32(np.exp(-_SPECTRUM_FLOOR)))
    # Bands that a microphone or codec leaves empty would make all who use it sound alike.
    passed = weights @ spectra > DB - _SPECTRUM_FLOOR
    trust = np.sqrt(detection.shares) * passed
    if projection is None:
        energy = squashed_energy(total_levels(detection.levels) - np.log(level))
        cues = np.column_stack([lpcc(samples)[: len(energy)], energy])
        deltas = _slopes(cues)
        frames = np.concatenate([cues, deltas, _slopes(deltas)], axis=1)
    else:
        cues = _cues(_levelled(clean / level, weights), trust)
        frames = in_context(cues) @ projection
    return Features(cues, frames, spectra, trust, detection.speech, _snr_db(heard, detection, weights))


def in_context(cues: Floats) -> Floats:
    """(frames, CUES) -> (frames, context frames x CUES)"""
    around = np.arange(len(cues))[:, None] + CONTEXT_FRAMES
    return np.asarray(cues.take(around, axis=0, mode="clip").reshape(len(cues), -1))


def _cues(levels: Floats, trust: Floats) -> Floats:
    """Each with a spread of about 1, and smoothed, since the context skips frames."""
    cepstra = levels @ COSINES[:, :CEPSTRA] / 3
    cepstra[:, 0] = (cepstra[:, 0] + 3) / 2.5
    hidden = 2 * trust.reshape(len(trust), _TRUST_GROUPS, -1).mean(axis=2) - 1
    padded = np.hstack([cepstra, hidden]).take(np.arange(-1, len(trust) + 1), axis=0, mode="clip")
    return np.asarray((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4)


def _levelled(power: Floats, weights: Floats) -> Floats:
    """Log power with the microphone's colour taken out, down to a floor."""
    # Cube roots keep one loud vowel from setting the colour. The addend spares bands that hold nothing.
    colour = (weights @ np.cbrt(power)) ** 3 + np.float32(3e-5)
    return np.asarray(np.log(power / colour + np.float32(np.exp(-_FLOOR))))


def _slopes(values: Floats) -> Floats:
    """Each column's regression slope over five frames."""
    padded = values.take(np.arange(-_DELTA_FRAMES, len(values) + _DELTA_FRAMES), axis=0, mode="clip")
    return np.asarray((padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10)


def _snr_db(heard: Floats, detection: Detection, weights: Floats) -> float:
    """The speech's power against the pauses', taken as a mean of roots so that one bang does not rule it."""
    power = heard.sum(axis=1)
    pauses = (1 - detection.speech) ** 8 + 1e-9
    noise = (pauses @ np.sqrt(power) / pauses.sum()) ** 2
    return float(10 * np.log10(max(weights @ power / noise - 1, 0.01)))
