"""Finding faces in a picture, with the BlazeFace network."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.face.geometry import brightened, cut, magnification, square, to_picture
from doorward.face.networks import DETECTOR_SIDE_PX, Networks


@dataclass(frozen=True)
class Box:
    """A square around a face, from the brows to the chin."""

    centre: Floats  # (2,) px
    side_px: float
    roll: float  # radians, of the line through the eyes

    def covers(self, other: "Box") -> bool:
        return bool(np.hypot(*(self.centre - other.centre)) < max(self.side_px, other.side_px) / 2)


def _anchors(cells: int, each: int) -> Floats:
    centres = (np.arange(cells) + 0.5) * DETECTOR_SIDE_PX / cells - 0.5
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(each, axis=0)


_ANCHORS = np.concatenate([_anchors(16, 2), _anchors(8, 6)])  # (896, 2) px


def views(rgb: Pixels) -> list[Floats]:
    """Where to look, likeliest first. The network finds faces from a tenth to most of its view's side."""
    size = np.array(rgb.shape[1::-1], float)
    middle, side = (size - 1) / 2, size.max()
    whole, padded = (square(middle, side * zoom, 0.0, DETECTOR_SIDE_PX) for zoom in (1.0, 1.8))
    tile = 0.56 * side
    reach = np.maximum(size - tile, 0) / 2
    signs = np.array([[0, 0], [-1, -1], [1, -1], [-1, 1], [1, 1]])
    return [whole, padded, *(square(middle + reach * sign, tile, 0.0, DETECTOR_SIDE_PX) for sign in signs)]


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
        centre, side_px = (
            to_picture(view, weights @ centres[same]),
            weights @ sides[same] * magnification(view),
        )
        boxes.append(Box(centre, float(side_px), float(np.arctan2(across[1], across[0]))))
        remaining = remaining[~same]
    return sorted(boxes, key=lambda box: -box.side_px)
