"""Fitting the active shape model and its search to contours that the landmark network labelled."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.lips.mouth import CONTOUR_POINTS, WINDOW_HEIGHT, WINDOW_WIDTH, Mouth, Points, brightness
from doorward.lips.shape import INTENSITY_MODES, SHAPE_MODES, LipModel, align, as_points, as_reals, profiles

SEARCH_STEPS = 4
_STARTS = 6  # wrong contours to learn from, for each picture
_RIDGE = 0.25

_ACROSS = (CONTOUR_POINTS // 2 - np.arange(CONTOUR_POINTS)) % CONTOUR_POINTS
_MIRRORED = np.concatenate([_ACROSS, CONTOUR_POINTS + _ACROSS])


def another_light(random: np.random.Generator) -> Callable[[Pixels], Pixels]:
    """Draw a light and a camera at random, and return what they do to a window."""
    rows, columns = np.ogrid[-1 : 1 : WINDOW_HEIGHT * 1j, -1 : 1 : WINDOW_WIDTH * 1j]
    light = np.exp(random.normal(0, 0.2) * rows + random.normal(0, 0.3) * columns + random.uniform(-1, 0))
    gamma, blur_px, noise = random.uniform((0.7, 0.1, 0), (1.4, 1.2, 3))
    curve = 255 * (np.arange(256) / 255) ** gamma

    def relight(window: Pixels) -> Pixels:
        levels = cv2.GaussianBlur(light * curve[window], (0, 0), blur_px)
        return np.asarray((levels + random.normal(0, noise, window.shape)).clip(0, 255), np.uint8)

    return relight


def fit_lip_model(mouths: Sequence[Mouth]) -> LipModel:
    windows, contours = _with_mirror_images(mouths)
    mean = contours.mean(axis=0) - contours.mean()
    for _ in range(3):
        mean = align(contours, mean)[2].mean(axis=0)
    shape_modes, shape_deviations = _principal_modes(as_reals(align(contours, mean)[2]), SHAPE_MODES)
    levels = np.stack([profiles(brightness(w), c) for w, c in zip(windows, contours, strict=True)])
    modes, deviations = _principal_modes(levels, INTENSITY_MODES)
    return LipModel(
        mean,
        shape_modes,
        shape_deviations,
        levels.mean(axis=0),
        modes / deviations[:, None],
        np.asarray(contours.mean()),
    )


def fit_search(model: LipModel, mouths: Sequence[Mouth], random: np.random.Generator) -> Floats:
    """Learn `LipTracker`'s steps. Each corrects, by ridge regression, the errors that the last one left."""
    windows, contours = _with_mirror_images(mouths)
    images = [brightness(w) for w in windows + [another_light(random)(window) for window in windows]]
    truth = np.concatenate([contours, contours])[:, None]
    # A tracker starts between the usual mouth and the last frame's, which may be any other.
    others = contours[random.integers(len(contours), size=(len(images), _STARTS))]
    shares = random.uniform(0, 1, (len(images), _STARTS, 1))
    shifts = as_points(random.normal(0, 1, (len(images), _STARTS, 2)))
    last = shares * truth + (1 - shares) * others
    found: Points = (model.usual_centre + model.mean_shape + last) / 2 + shifts
    directions, steps = model.directions(), []
    for _ in range(SEARCH_STEPS):
        clues = np.stack(
            [model.clues(*each) for each in zip(images, found, strict=True)], dtype=np.float32
        ).reshape(len(images) * _STARTS, -1)
        errors = (as_reals(truth - found) @ directions.T).reshape(len(clues), -1).astype(np.float32)
        penalty = _RIDGE * len(clues) * np.eye(clues.shape[1])
        steps.append(np.linalg.solve(clues.T @ clues + penalty, clues.T @ errors).astype(np.float32))
        found = model.constrain(found + as_points(clues @ steps[-1] @ directions).reshape(found.shape))
    return np.stack(steps)


def _with_mirror_images(mouths: Sequence[Mouth]) -> tuple[list[Pixels], Points]:
    windows = [mouth.window for mouth in mouths]
    contours = np.stack([mouth.network_contours for mouth in mouths])
    mirrored = WINDOW_WIDTH - 1 - contours[:, _MIRRORED].conj()
    return windows + [np.fliplr(window).copy() for window in windows], np.concatenate([contours, mirrored])


def _principal_modes(vectors: Floats, count: int) -> tuple[Floats, Floats]:
    variances, modes = np.linalg.eigh(np.cov(vectors.T))
    return modes.T[::-1][:count], np.sqrt(variances[::-1][:count].clip(1e-6))
