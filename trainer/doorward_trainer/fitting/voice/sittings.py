"""Each background speaker's enrolment, and their answers in good and bad conditions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from doorward.arrays import Floats
from doorward.media import Words
from doorward.voice.features import Features
from doorward_trainer.fitting.voice.scenes import sped_up, stage
from doorward_trainer.fitting.voice.speakers import Recording, Speaker

_QUIET_DB = 45.0


@dataclass(frozen=True)
class Setting:
    """What holds for a whole sitting, from the enrolment on."""

    speed: float = 1.0  # other than 1, the speaker passes for another person
    # A door's microphone and echo are the same for residents and strangers, and make them sound alike.
    door_seed: int | None = None
    narrow: bool = False


@dataclass(frozen=True)
class Heard:
    words: Words
    samples: Floats
    features: Features


@dataclass(frozen=True)
class Sitting:
    person: str
    setting: Setting
    enrolment: Sequence[Heard]
    answers: Sequence[Heard]


def sit(
    speaker: Speaker,
    setting: Setting,
    answers: int,
    features_of: Callable[[Floats], Features],
    noises: Sequence[Floats],
    random: Generator,
) -> Sitting:
    def heard(recording: Recording, *, noisy: bool) -> Heard:
        samples = recording.samples if setting.speed == 1 else sped_up(recording.samples, setting.speed)
        if setting.door_seed is not None:
            door = np.random.default_rng(setting.door_seed)
            samples = stage(samples, noises, door, snr_db=_QUIET_DB, room=not setting.narrow).heard
        elsewhere = noisy and setting.door_seed is None
        samples = stage(
            samples,
            noises,
            random,
            snr_db=random.uniform(3, 25) if noisy else _QUIET_DB,
            room=elsewhere and random.uniform() < 0.3,
            spread_db=random.choice([0.0, 4.0]) if elsewhere else 0.0,
            narrow=setting.narrow or (elsewhere and random.uniform() < 0.08),
        ).heard
        samples = samples * np.float32(0.5 / (np.abs(samples).max() + 1e-9))
        return Heard(recording.words, samples, features_of(samples))

    return Sitting(
        speaker.person,
        setting,
        [heard(recording, noisy=False) for recording in speaker.enrolment(random)],
        [heard(speaker.answer(random), noisy=index % 3 > 0) for index in range(answers)],
    )
