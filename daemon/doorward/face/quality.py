"""How well one frame shows a face, and the limits beyond which it is refused."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.face.geometry import cut, square
from doorward.face.tracker import Sighting
from doorward.reasons import Reason

_CROP_PX = 64
_INNER_SHARE = 0.66  # of the face's side: eyes, nose and mouth, without hair or backdrop
_GRAIN_IN_FINE_BAND = 0.3  # the variance that white noise leaves there, for a grain of 1
_BURNT_LEVEL = 245
_CHEEKS = (234, 454)
_BROW_AND_CHIN = (10, 152)


@dataclass(frozen=True)
class Limits:
    """The worst value of each of Clarity's measures that is still of use."""

    side_px: float
    highlight: float
    burnt_share: float
    signal_to_noise: float
    sharpness: float
    turn_degrees: float


AT_THE_DOOR = Limits(
    side_px=50, highlight=24, burnt_share=0.75, signal_to_noise=0.9, sharpness=0.43, turn_degrees=45
)
FOR_ENROLMENT = Limits(
    side_px=64, highlight=50, burnt_share=0.35, signal_to_noise=1.3, sharpness=0.47, turn_degrees=40
)


@dataclass(frozen=True)
class Clarity:
    side_px: float  # of the face, from forehead to chin
    # The level, out of 255, of the brightest spots in the strongest colour. Eyes and highlights
    # keep it high on dark skin in good light, which the mean level would not.
    highlight: float
    burnt_share: float  # of the face, where it is white with too much light
    signal_to_noise: float  # the contrast of the features over the grain
    sharpness: float  # the contrast of fine features over that of coarse ones
    turn_degrees: float  # away from the camera

    @classmethod
    def measure(cls, rgb: Pixels, sighting: Sighting) -> Self:
        box = sighting.box
        crop = cut(
            rgb, square(box.centre, box.side_px * _INNER_SHARE, box.roll, _CROP_PX), (_CROP_PX, _CROP_PX)
        )
        grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
        smooth, smoother, smoothest = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))
        # Most of a face is even skin, so the median of the finest band is grain. Rounding adds its own.
        grain = _quantile(np.abs(grey - smooth), 0.5) + 0.1
        fine, coarse = float(np.mean((smooth - smoother) ** 2)), float(np.mean((smoother - smoothest) ** 2))
        return cls(
            side_px=box.side_px,
            highlight=_quantile(np.maximum(np.maximum(crop[..., 0], crop[..., 1]), crop[..., 2]), 0.98),
            burnt_share=np.count_nonzero(grey >= _BURNT_LEVEL) / grey.size,
            signal_to_noise=math.sqrt(coarse) / grain,
            sharpness=math.sqrt(max(fine - _GRAIN_IN_FINE_BAND * grain**2, 0) / (coarse + 1e-6)),
            turn_degrees=_turn_degrees(sighting),
        )

    @property
    def quality(self) -> float:
        """From 0 to 1. Each term is what that flaw adds to the squared distance between two embeddings
        of one person, by least squares on degraded photos of the London set."""
        damage = (
            265 / self.side_px**2
            + 0.4 / max(self.highlight, 1)
            + 0.26 * self.burnt_share
            + 0.19 / max(self.signal_to_noise, 0.1)
            + 0.046 / max(self.sharpness, 0.1) ** 2
            + (self.turn_degrees / 90) ** 2
        )
        return 1 / (1 + (damage / 0.3) ** 4)

    def problem(self, limits: Limits) -> Reason | None:
        if self.side_px < limits.side_px:
            return Reason.FACE_TOO_SMALL
        # Faces that are burnt white all look alike.
        if self.burnt_share > limits.burnt_share:
            return Reason.TOO_BRIGHT
        # A camera that raises its gain in the dark gives grain instead of low levels.
        if self.highlight < limits.highlight or self.signal_to_noise < limits.signal_to_noise:
            return Reason.TOO_DARK
        if self.sharpness < limits.sharpness:
            return Reason.BLURRED
        return Reason.NO_FACE if self.turn_degrees > limits.turn_degrees else None


def is_too_dark(rgb: Pixels) -> bool:
    """Whether nothing in the picture is bright enough to be a usable face."""
    return _quantile(rgb[::8, ::8], 0.99) < AT_THE_DOOR.highlight


def _quantile(values: Pixels | Floats, share: float) -> float:
    rank = int(share * values.size)
    return float(np.partition(values.ravel(), rank)[rank])


def _turn_degrees(sighting: Sighting) -> float:
    slopes = (
        (sighting.depth[a] - sighting.depth[b]) / math.dist(sighting.landmarks[a], sighting.landmarks[b])
        for a, b in (_CHEEKS, _BROW_AND_CHIN)
    )
    return math.degrees(math.atan(math.hypot(*slopes)))
