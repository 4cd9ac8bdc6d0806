"""The mouth, cut out of a frame: upright, grey and of one size whatever the head's place and distance.

Points are complex numbers, x + iy with y downwards, so that a similarity is one product and one sum.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Floats, Pixels

Points = NDArray[np.complexfloating[Any, Any]]

# The landmark network's lip points. Each contour runs from the picture's left corner, over the top and back.
_OUTER = (61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146)
_INNER = (78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95)
LIP_LANDMARKS = np.array(_OUTER + _INNER)
CONTOUR_POINTS = len(_OUTER)

# The window hangs from the eyes and the nose, which do not move in speech.
_LEFT_EYE, _RIGHT_EYE, _NOSE_BASE = [33, 133, 130], [263, 362, 359], [2, 98, 327]
WINDOW_WIDTH, WINDOW_HEIGHT = 80, 64
_EYE_SPAN = 54.0  # window pixels; a mouth is then about 38 wide
_NOSE_IN_WINDOW = 39.5 + 12j
_CORNERS = np.array([0, WINDOW_WIDTH, 1j * WINDOW_HEIGHT, WINDOW_WIDTH + 1j * WINDOW_HEIGHT])
# The offset keeps the noise of the darkest levels from dominating.
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 4)


@dataclass(frozen=True)
class Mouth:
    time_s: float
    window: Pixels  # (WINDOW_HEIGHT, WINDOW_WIDTH)
    network_contours: Points  # (2 * CONTOUR_POINTS,) in the window: outer, then inner
    # A point p of the window lies at origin + step * p in the frame.
    origin: complex
    step: complex

    def in_frame(self, points: Points) -> Floats:
        """Return (..., 2) pixels of the frame."""
        placed = self.origin + self.step * points
        return np.stack([placed.real, placed.imag], axis=-1)


def cut_mouth(time_s: float, rgb: Pixels, landmarks: Floats) -> Mouth:
    """`landmarks` are the network's (468, 2), in pixels of `rgb`."""
    points = landmarks[:, 0] + 1j * landmarks[:, 1]
    step = complex(points[_RIGHT_EYE].sum() - points[_LEFT_EYE].sum()) / (len(_LEFT_EYE) * _EYE_SPAN)
    origin = complex(points[_NOSE_BASE].sum()) / len(_NOSE_BASE) - step * _NOSE_IN_WINDOW

    corners = origin + step * _CORNERS
    height, width = rgb.shape[:2]
    left = min(max(int(corners.real.min()) - 1, 0), width - 1)
    top = min(max(int(corners.imag.min()) - 1, 0), height - 1)
    right, bottom = max(int(corners.real.max()) + 2, left + 1), max(int(corners.imag.max()) + 2, top + 1)
    grey = cv2.cvtColor(rgb[top:bottom, left:right], cv2.COLOR_RGB2GRAY)
    # Sampling a near face without averaging first would alias its texture and the sensor's noise.
    if (taps := round(abs(step))) > 1:
        grey = cv2.blur(grey, (taps, taps))
    start = origin - complex(left, top) + (0.5 + 0.5j if taps > 1 and taps % 2 == 0 else 0)
    window = cv2.warpAffine(
        grey,
        np.array([[step.real, -step.imag, start.real], [step.imag, step.real, start.imag]]),
        (WINDOW_WIDTH, WINDOW_HEIGHT),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Mouth(time_s, np.asarray(window, np.uint8), (points[LIP_LANDMARKS] - origin) / step, origin, step)


def sample(image: Floats, points: Points) -> Floats:
    """Interpolate a float32 image at (rows, columns) points. Beyond its edge, the edge repeats."""
    coordinates = np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(*points.shape, 2)
    return np.asarray(cv2.remap(image, coordinates, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def brightness(window: Pixels) -> Floats:
    """Logarithms of the grey levels, so that a change of light only adds to them."""
    return np.asarray(cv2.LUT(window, _LOGARITHMS))
