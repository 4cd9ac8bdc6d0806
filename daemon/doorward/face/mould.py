"""Straightening a face: the picture is read along a mean face's surface, posed as this face is."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.face.geometry import cut, square, to_picture
from doorward.face.grid import HEIGHT_PX, WIDTH_PX
from doorward.face.tracker import Sighting

_PORTRAIT_PX = 192
_PORTRAIT_MARGIN = 1.7


def fit_pose(shape: Floats, mesh: Floats) -> Floats:
    """The turn, scale and shift (4, 3) that take `shape`'s points (n, 3), with a 1 appended, to `mesh`'s."""
    shape_centre, mesh_centre = shape.mean(axis=0), mesh.mean(axis=0)
    centred = shape - shape_centre
    left, stretches, right = np.linalg.svd(centred.T @ (mesh - mesh_centre))
    linear = left @ right * (stretches.sum() / np.vdot(centred, centred))
    return np.vstack([linear, mesh_centre - shape_centre @ linear])


@dataclass(frozen=True)
class Portrait:
    """The part of a frame that shows the head, upright, at twice a straightened face's resolution."""

    grey: Pixels
    mesh: Floats  # (468, 3) px of `grey`
    placement: Floats  # of `grey` on the frame

    @classmethod
    def take(cls, rgb: Pixels, sighting: Sighting) -> Self:
        box = sighting.box
        placement = square(box.centre, box.side_px * _PORTRAIT_MARGIN, box.roll, _PORTRAIT_PX)
        grey = cv2.cvtColor(cut(rgb, placement, (_PORTRAIT_PX, _PORTRAIT_PX)), cv2.COLOR_RGB2GRAY)
        return cls(np.asarray(grey, np.uint8), sighting.mesh_in(placement), placement)


class Mould:
    def __init__(self, shape: Floats, relief: Floats) -> None:
        """`shape` (468, 3) is the mean mesh on a straightened face; `relief` is the depth at its pixels."""
        self._shape = shape
        # Sampled twice as finely as needed and then averaged, against aliasing.
        down, across = np.indices((2 * HEIGHT_PX, 2 * WIDTH_PX)) / 2 - 0.25
        depth = cv2.resize(relief, (2 * WIDTH_PX, 2 * HEIGHT_PX))
        self._surface = np.dstack([across, down, depth, np.ones_like(depth)]).astype(np.float32)

    def straighten(self, portrait: Portrait) -> Floats:
        """The face (HEIGHT_PX, WIDTH_PX) as if it looked at the camera, in levels from 0 to 255."""
        sources = self._sources(portrait)
        fine = cv2.remap(portrait.grey, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        face = cv2.resize(fine.astype(np.float32), (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA)
        return np.asarray(face, np.float32)

    def to_frame(self, portrait: Portrait, points_px: Floats) -> Floats:
        """Where pixels (n, 2) of the straightened face lie in the frame."""
        across, down = 2 * points_px.astype(int).T
        sources = self._sources(portrait)
        return to_picture(portrait.placement, (sources[down, across] + sources[down + 1, across + 1]) / 2)

    def _sources(self, portrait: Portrait) -> Floats:
        camera = fit_pose(self._shape, portrait.mesh)[:, :2].astype(np.float32)
        return (self._surface.reshape(-1, 4) @ camera).reshape(2 * HEIGHT_PX, 2 * WIDTH_PX, 2)
