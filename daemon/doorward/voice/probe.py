"""One answer, ready to be scored, and whether it is of any use."""

from dataclasses import dataclass

import numpy as np

from doorward.arrays import Floats
from doorward.media import Sound, Words
from doorward.reasons import Reason
from doorward.voice.features import Features
from doorward.voice.spectrum import HOP_SAMPLES
from doorward.voice.words import Alignment, Fits, World

LEAST_SNR_DB = -3.0
LEAST_ENROLMENT_SNR_DB = 8.0

_SILENT_PEAK = 1e-4
_LEAST_SPEECH_FRAMES = 15
_FULL_SCALE = 0.95
_MOST_CLIPPED_SHARE = 0.05
_BEST_SNR_DB = 30.0
_AMPLE_FRAMES_A_WORD = 25


@dataclass(frozen=True)
class VoiceProbe:
    words: Words
    sound: Sound
    features: Features
    fits: Fits  # to the world's states
    alignment: Alignment | None  # of `words` by the world models; None only with a problem
    problem: Reason | None
    quality: float


def probe_of(words: Words, sound: Sound, features: Features, world: World) -> VoiceProbe:
    fits = world.fits(features)
    alignment = world.align(fits, words)
    problem = _problem(sound.samples, features, alignment)
    return VoiceProbe(
        words, sound, features, fits, alignment, problem, 0.0 if problem else _quality(features, words)
    )


def _problem(samples: Floats, features: Features, alignment: Alignment | None) -> Reason | None:
    if not len(samples) or np.ptp(samples) < _SILENT_PEAK:
        return Reason.NO_SOUND
    speech_frames = int(features.is_speech.sum())
    if np.count_nonzero(np.abs(samples) > _FULL_SCALE) > _MOST_CLIPPED_SHARE * HOP_SAMPLES * max(
        speech_frames, _LEAST_SPEECH_FRAMES
    ):
        return Reason.CLIPPED
    if speech_frames < _LEAST_SPEECH_FRAMES or alignment is None:
        return Reason.NO_SPEECH
    return Reason.TOO_NOISY if features.snr_db < LEAST_SNR_DB else None


def _quality(features: Features, words: Words) -> float:
    clarity = np.clip((features.snr_db - LEAST_SNR_DB) / (_BEST_SNR_DB - LEAST_SNR_DB), 0, 1)
    amount = min(1.0, features.speech.sum() / (_AMPLE_FRAMES_A_WORD * max(len(words), 1)))
    return float(clarity * np.sqrt(amount))
