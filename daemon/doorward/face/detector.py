"""Finding faces in a picture, with the BlazeFace network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.face.geometry import brightened, cut, magnification, square, to_picture
from doorward.face.networks import DETECTOR_SIDE_PX, Networks


@dataclass(frozen=True)
class Box:
    """A square around a face, from the forehead to the chin."""

    centre: Floats  # (2,) px
    side_px: float
    roll: float  # radians, of the line through the eyes

    def covers(self, other: "Box") -> bool:
        return math.dist(self.centre, other.centre) < max(self.side_px, other.side_px) / 2


def _anchors(cells: int, each: int) -> Floats:
    centres = (np.arange(cells) + 0.5) * DETECTOR_SIDE_PX / cells - 0.5
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(each, axis=0)


_ANCHORS = np.concatenate([_anchors(16, 2), _anchors(8, 6)])  # (896, 2) px


def views(rgb: Pixels) -> Iterator[Floats]:
    """Where to look, likeliest first. The network finds faces from a tenth to most of its view's side."""
    size = np.array(rgb.shape[1::-1], float)
    middle, side = (size - 1) / 2, max(rgb.shape[:2])
    yield square(middle, side, 0.0, DETECTOR_SIDE_PX)
    yield square(middle, 1.8 * side, 0.0, DETECTOR_SIDE_PX)
    tile = 0.56 * side
    for corner in ((0, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)):
        yield square(middle + np.maximum(size - tile, 0) / 2 * corner, tile, 0.0, DETECTOR_SIDE_PX)


def find_boxes(networks: Networks, rgb: Pixels, view: Floats) -> list[Box]:
    """The likely faces in one view of the picture, largest first."""
    crop = cut(rgb, view, (DETECTOR_SIDE_PX, DETECTOR_SIDE_PX), cv2.BORDER_CONSTANT)
    shapes, logits = networks.detect(brightened(crop))
    remaining = np.flatnonzero(logits > 0)
    boxes = []
    while len(remaining):
        centres, sides = shapes[remaining, 0] + _ANCHORS[remaining], shapes[remaining, 1].max(axis=1)
        best = logits[remaining].argmax()
        same = np.hypot(*(centres - centres[best]).T) <= abs(sides[best]) / 2
        weights = logits[remaining[same]] / logits[remaining[same]].sum()
        across = weights @ (shapes[remaining[same], 3] - shapes[remaining[same], 2])
        roll, side = math.atan2(across[1], across[0]), float(weights @ sides[same])
        # The network's box starts at the brows. On average the mesh's is this much higher and larger.
        centre = weights @ centres[same] + 0.065 * side * np.array([math.sin(roll), -math.cos(roll)])
        boxes.append(Box(to_picture(view, centre), 1.1 * side * magnification(view), roll))
        remaining = remaining[~same]
    return sorted(boxes, key=lambda box: -box.side_px)
