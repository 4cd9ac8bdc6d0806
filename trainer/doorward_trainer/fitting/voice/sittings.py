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


@dataclass(frozen=True)
class Heard:
    words: Words
    samples: Floats
    features: Features


@dataclass(frozen=True)
class Sitting:
    speaker: Speaker
    speed: float  # other than 1, it passes for another person
    enrolment: Sequence[Heard]
    answers: Sequence[Heard]


def sit(
    speaker: Speaker,
    speed: float,
    answers: int,
    features_of: Callable[[Floats], Features],
    noises: Sequence[Floats],
    random: Generator,
) -> Sitting:
    def heard(recording: Recording, *, staged: bool) -> Heard:
        samples = recording.samples if speed == 1 else sped_up(recording.samples, speed)
        if staged:
            samples = stage(
                samples,
                noises,
                random,
                snr_db=random.uniform(3, 25),
                room=random.uniform() < 0.3,
                spread_db=random.choice([0.0, 4.0]),
                narrow=random.uniform() < 0.08,
            ).heard
        samples = samples * np.float32(0.5 / (np.abs(samples).max() + 1e-9))
        return Heard(recording.words, samples, features_of(samples))

    enrolment = [heard(recording, staged=False) for recording in speaker.enrolment(random)]
    return Sitting(
        speaker,
        speed,
        enrolment,
        [heard(speaker.answer(random), staged=index % 3 > 0) for index in range(answers)],
    )
