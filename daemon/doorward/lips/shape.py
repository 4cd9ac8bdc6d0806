"""The active shape model of the lips (Jourlin et al., 3.1), and its search (3.2).

Every function takes one pair of contours, (points,), or a batch of them, (..., points).
"""

from dataclasses import dataclass

import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.lips.mouth import CONTOUR_POINTS, Points, brightness, sample

SHAPE_MODES = 14
INTENSITY_MODES = 10
FEATURES = SHAPE_MODES + INTENSITY_MODES + 1

_PROFILE_PX = np.arange(-4, 5) * 1.25
_NEXT, _PREVIOUS = (np.roll(np.arange(CONTOUR_POINTS), step) for step in (-1, 1))
_LIMIT_DEVIATIONS = 3.0


def as_reals(points: Points) -> Floats:
    return np.ascontiguousarray(points, np.complex128).view(np.float64)


def as_points(reals: Floats) -> Points:
    return np.ascontiguousarray(reals, np.float64).view(np.complex128)


def align(contours: Points, mean: Points) -> tuple[Points, Points, Points]:
    """Split contours into `centre + pose * shape`, with the shape laid on `mean`, which is centred."""
    centre = contours.mean(axis=-1, keepdims=True)
    centred = contours - centre
    pose = (centred @ mean.conj())[..., None] / np.vdot(mean, mean).real
    return centre, pose, centred / pose


def profiles(image: Floats, contours: Points) -> Floats:
    """Grey levels along the normal at every point, as one vector of mean 0 and variance 1.

    They move with the contours, so they say what the lips look like and little about their shape.
    """
    # A closed mouth's inner contour has no direction at its corners, so it borrows the outer one's normals.
    along = contours[..., _NEXT] - contours[..., _PREVIOUS]
    across = (1j * along / (np.abs(along) + 1e-6))[..., None, :, None] * _PROFILE_PX
    batch = contours.shape[:-1]
    places = contours.reshape(*batch, 2, CONTOUR_POINTS, 1) + across
    levels = sample(image, places.reshape(-1, across.shape[-2] * 2 * len(_PROFILE_PX))).reshape(*batch, -1)
    levels -= levels.mean(axis=-1, keepdims=True)
    normalised: Floats = levels / np.sqrt(np.mean(levels * levels, axis=-1, keepdims=True) + 1e-6)
    return normalised


@dataclass(frozen=True)
class LipModel:
    """Principal modes of shape and of intensity. Weights are in standard deviations of the training set."""

    mean_shape: Points  # (points,) window pixels, centred
    shape_modes: Floats  # (SHAPE_MODES, 2 * points) orthonormal
    shape_deviations: Floats  # (SHAPE_MODES,)
    mean_profile: Floats  # (levels,)
    intensity_modes: Floats  # (INTENSITY_MODES, levels), each divided by its deviation
    usual_centre: Points  # () in the window

    def describe(self, contours: Points) -> tuple[Points, Points, Floats]:
        """Return the centre (..., 1), the pose (..., 1) and the shape's weights (..., SHAPE_MODES)."""
        centre, pose, shape = align(contours, self.mean_shape)
        return centre, pose, as_reals(shape - self.mean_shape) @ self.shape_modes.T / self.shape_deviations

    def draw(self, centre: Points, pose: Points, weights: Floats) -> Points:
        """Undo `describe`."""
        shape = self.mean_shape + as_points(weights * self.shape_deviations @ self.shape_modes)
        return centre + pose * shape

    def constrain(self, contours: Points) -> Points:
        """The nearest contours that lips can take."""
        centre, pose, weights = self.describe(contours)
        return self.draw(centre, pose, weights.clip(-_LIMIT_DEVIATIONS, _LIMIT_DEVIATIONS))

    def features(self, image: Floats, contours: Points) -> Floats:
        """The paper's 25: shape weights, intensity weights, and the mouth's scale within the face."""
        _, pose, weights = self.describe(contours)
        intensities = (profiles(image, contours) - self.mean_profile) @ self.intensity_modes.T
        return np.concatenate([weights, intensities, np.abs(pose)], axis=-1)

    def clues(self, image: Floats, contours: Points) -> Floats:
        """What a step of the search goes by: how the profiles and the contours differ from the usual."""
        usual = self.usual_centre + self.mean_shape
        return np.concatenate(
            [
                profiles(image, contours) - self.mean_profile,
                as_reals(contours - usual),
                np.ones((*contours.shape[:-1], 1)),
            ],
            axis=-1,
        )

    def directions(self) -> Floats:
        """(SHAPE_MODES + 4, 2 * points): orthonormal ways to shift, scale, turn and deform the contours."""
        ones = np.ones_like(self.mean_shape)
        rigid = as_reals(np.stack([ones, 1j * ones, self.mean_shape, 1j * self.mean_shape]))
        return np.concatenate([rigid / np.linalg.norm(rigid, axis=1, keepdims=True), self.shape_modes])


class LipTracker:
    """Follows the contours from the picture alone, each frame's search starting from the last one's result.

    `steps` is (steps, clues, directions): each is a learnt linear map from the clues to a correction.
    """

    def __init__(self, model: LipModel, steps: Floats) -> None:
        self._model, self._steps = model, steps
        self._directions = model.directions()
        self._usual = model.usual_centre + model.mean_shape
        self._contours: Points = self._usual

    def push(self, window: Pixels) -> Points:
        image = brightness(window)
        # Starting half way back to the usual mouth keeps one bad frame from losing the lips for good.
        contours: Points = (self._contours + self._usual) / 2
        for step in self._steps:
            correction = self._model.clues(image, contours) @ step @ self._directions
            contours = self._model.constrain(contours + as_points(correction))
        self._contours = contours
        return contours
