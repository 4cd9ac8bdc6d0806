"""The demo's synthetic people. They are drawings with generated voices, and resemble nobody on purpose."""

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
        half_width=76,
        jaw_half_width=54,
        chin_y=116,
        eye_x=35,
        eye_size=(17, 7),
        eye_slant=0.8,
        brow_y=-22,
        brow_arch=4,
        brow_thickness=3,
        nose_y=43,
        nose_half_width=14,
        mouth_y=70,
        mouth_half_width=28,
        lip_thickness=9,
        hairline_y=-62,
        hair_length=150,
        features=frozenset({"freckles"}),
        seed=1,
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
        half_width=84,
        jaw_half_width=76,
        chin_y=128,
        eye_x=37,
        eye_size=(15, 5.5),
        eye_slant=0,
        brow_y=-16,
        brow_arch=2,
        brow_thickness=8,
        nose_y=46,
        nose_half_width=22,
        mouth_y=76,
        mouth_half_width=33,
        lip_thickness=10,
        hairline_y=-80,
        hair_length=5,
        features=frozenset({"beard"}),
        seed=2,
    ),
    Voice(pitch_hz=104, tract_scale=0.97, brightness_hz=700, breathiness=0.015, tempo=1.0, seed=2),
)
STRANGER = SyntheticPerson(
    "Synthetic stranger",
    Looks(
        skin=(218, 176, 146),
        hair=(168, 166, 162),
        iris=(80, 110, 146),
        lips=(176, 112, 104),
        half_width=77,
        jaw_half_width=62,
        chin_y=132,
        eye_x=33,
        eye_size=(14, 5),
        eye_slant=-1.5,
        brow_y=-26,
        brow_arch=4,
        brow_thickness=5,
        nose_y=55,
        nose_half_width=17,
        mouth_y=83,
        mouth_half_width=30,
        lip_thickness=6,
        hairline_y=-95,
        hair_length=20,
        features=frozenset({"glasses", "wrinkles"}),
        seed=3,
    ),
    Voice(pitch_hz=140, tract_scale=1.06, brightness_hz=300, breathiness=0.07, tempo=0.95, seed=3),
)
RESIDENTS = (ADA, BO)
