"""The demo's synthetic people. They are drawings with generated voices, modelled on nobody."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorward.arrays import Pixels
from doorward.media import Frame, Sound, Words
from doorward_trainer.demo.animation import animate
from doorward_trainer.demo.portrait import Looks, draw_portrait
from doorward_trainer.demo.speech import Voice, say


@dataclass(frozen=True)
class SyntheticPerson:
    name: str
    looks: Looks
    voice: Voice

    def say(self, words: Words, rng: np.random.Generator) -> list[Frame | Sound]:
        speech = say(self.voice, words, rng)
        return [Sound(0.0, speech.samples), *animate(self._portrait, self.looks, speech, rng)]

    @cached_property
    def _portrait(self) -> Pixels:
        return draw_portrait(self.looks)


ADA = SyntheticPerson(
    "Synthetic Ada",
    Looks(
        skin=(236, 190, 164),
        hair=(140, 66, 34),
        iris=(64, 112, 78),
        lips=(190, 96, 98),
        half_width=78,
        jaw_half_width=52,
        chin_y=126,
        eye_x=39,
        eye_size=(17, 7),
        eye_slant=1,
        brow_y=-28,
        brow_arch=5,
        brow_thickness=2.5,
        nose_y=43,
        nose_half_width=12,
        mouth_y=74,
        mouth_half_width=25,
        lip_thickness=10,
        hairline_y=-57,
        hair_length=150,
        features=frozenset({"freckles"}),
        seed=36,
    ),
    Voice(pitch_hz=195, tract_scale=1.16, brightness_hz=450, breathiness=0.04, tempo=1.05, seed=1),
)
BO = SyntheticPerson(
    "Synthetic Bo",
    Looks(
        skin=(176, 126, 94),
        hair=(38, 30, 28),
        iris=(62, 40, 26),
        lips=(150, 86, 80),
        half_width=89,
        jaw_half_width=80,
        chin_y=129,
        eye_x=37,
        eye_size=(15, 5.5),
        eye_slant=0,
        brow_y=-17,
        brow_arch=3,
        brow_thickness=8,
        nose_y=43,
        nose_half_width=24,
        mouth_y=75,
        mouth_half_width=35,
        lip_thickness=12,
        hairline_y=-87,
        hair_length=5,
        features=frozenset({"beard"}),
        seed=56,
    ),
    Voice(pitch_hz=104, tract_scale=0.97, brightness_hz=400, breathiness=0.015, tempo=1.0, seed=4),
)
STRANGER = SyntheticPerson(
    "Synthetic stranger",
    Looks(
        skin=(218, 176, 146),
        hair=(168, 166, 162),
        iris=(80, 110, 146),
        lips=(176, 112, 104),
        half_width=77,
        jaw_half_width=51,
        chin_y=130,
        eye_x=33,
        eye_size=(14, 5),
        eye_slant=0,
        brow_y=-21,
        brow_arch=3,
        brow_thickness=9,
        nose_y=53,
        nose_half_width=13,
        mouth_y=85,
        mouth_half_width=36,
        lip_thickness=6,
        hairline_y=-77,
        hair_length=20,
        features=frozenset({"glasses", "wrinkles"}),
        seed=40,
    ),
    Voice(pitch_hz=140, tract_scale=1.06, brightness_hz=300, breathiness=0.07, tempo=0.95, seed=3),
)
RESIDENTS = (ADA, BO)
