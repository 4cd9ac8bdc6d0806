"""Crops of a picture, and the maps between their pixels and the picture's.

A placement is a (2, 3) affine matrix that takes a crop's (x, y) to the picture's.
Whole coordinates are the centres of pixels.
"""

import math
from typing import cast

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels


def square(centre: Floats, side_px: float, roll: float, crop_px: int) -> Floats:
    """Place a crop of `crop_px` on a square of the picture, turned by `roll` radians."""
    scale, half = side_px / crop_px, (crop_px - 1) / 2
    cos, sin = scale * math.cos(roll), scale * math.sin(roll)
    x, y = centre.tolist()
    return np.array([[cos, -sin, x - (cos - sin) * half], [sin, cos, y - (sin + cos) * half]])


def similarity(in_crop: Floats, in_picture: Floats) -> Floats:
    """The turn, scale and shift that bring the picture's points (n, 2) closest to the crop's."""
    wanted, found = in_crop @ [1, 1j], in_picture @ [1, 1j]
    centred = found - found.mean()
    turn = np.vdot(centred, centred) / np.vdot(centred, wanted - wanted.mean())
    shift = found.mean() - turn * wanted.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def to_picture(placement: Floats, points: Floats) -> Floats:
    return points @ placement[:, :2].T + placement[:, 2]


def magnification(placement: Floats) -> float:
    """The picture's pixels for each of the crop's."""
    return math.hypot(placement[0, 0], placement[1, 0])


def cut(
    picture: Pixels, placement: Floats, size: tuple[int, int], border: int = cv2.BORDER_REPLICATE
) -> Pixels:
    """Cut a crop of `size` (width, height). A large area is halved first, or it would alias."""
    if magnification(placement) >= 2:
        corners = to_picture(placement, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.array(size, float))
        limit = np.array(picture.shape[1::-1])
        left, top = np.clip(corners.min(axis=0) - 2, 0, np.maximum(limit - 2, 0)).astype(int)
        right, bottom = np.clip(corners.max(axis=0) + 2, [left + 2, top + 2], limit).astype(int)
        picture = picture[top:bottom, left:right]
        placement = placement - [[0, 0, left], [0, 0, top]]
    while magnification(placement) >= 2 and min(picture.shape[:2]) >= 2:
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * height, : 2 * width]
        picture = cast(Pixels, cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        placement = (placement - [0, 0, 0.5]) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Pixels, cv2.warpAffine(picture, placement, size, flags=flags, borderMode=border))


def brightened(crop: Pixels) -> Pixels:
    """Raise a dim crop to the exposure that the networks were trained on."""
    level = max(cv2.mean(crop[::8])[:3])
    return crop if level >= 80 else cast(Pixels, cv2.convertScaleAbs(crop, alpha=80 / max(level, 8)))
