"""Following the nearest face from frame to frame."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from doorward.arrays import Floats
from doorward.face.detector import Box, find_boxes, views
from doorward.face.geometry import brightened, cut, magnification, square, to_picture
from doorward.face.networks import LANDMARKER_SIDE_PX, Networks
from doorward.media import Frame

MAX_RATE_HZ = 25
# How often the whole picture is searched: for a second face while one is held, or else for a small one.
SEARCH_INTERVAL_S = 0.8
# A face narrower than this share of the visitor's is over twice as far away: a passer-by.
BYSTANDER_SHARE = 0.5
OUTER_EYE_CORNERS = (33, 263)

_CROP_MARGIN = 1.5  # the landmark network was trained on crops this much wider than the face
_SETTLED_SHARE = 0.08  # a face that moved more than this share of its side is measured again


@dataclass(frozen=True)
class Sighting:
    time_s: float  # of the frame on which the landmarks were measured
    landmarks: Floats  # (468, 2) px, in the order of MediaPipe's face mesh
    depth: Floats  # (468,) px, growing away from the camera
    fresh: bool = True  # False: this frame came too soon after the last, whose sighting this repeats
    crowded: bool = False  # this frame was searched, and another face is about as near

    def mesh_in(self, placement: Floats) -> Floats:
        """The landmarks with their depth (468, 3), in the pixels of a crop."""
        flat = (self.landmarks - placement[:, 2]) @ np.linalg.inv(placement[:, :2]).T
        return np.column_stack([flat, self.depth / magnification(placement)])

    @cached_property
    def box(self) -> Box:
        first, second = OUTER_EYE_CORNERS
        across = self.landmarks[second] - self.landmarks[first]
        roll = math.atan2(across[1], across[0])
        turn = np.array([[math.cos(roll), math.sin(roll)], [-math.sin(roll), math.cos(roll)]])
        upright = turn @ self.landmarks.T
        low, high = upright.min(axis=1), upright.max(axis=1)
        return Box((low + high) / 2 @ turn, float((high - low).max()), roll)


class FaceTracker:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._last: Sighting | None = None
        self._due_s = -math.inf
        self._searched_s = -math.inf

    def push(self, frame: Frame) -> Sighting | None:
        """Return the face in this frame, or None if there is none."""
        period_s = 1 / MAX_RATE_HZ
        if frame.time_s < self._due_s - 0.75 * period_s:
            return self._last and replace(self._last, fresh=False, crowded=False)
        self._due_s = max(self._due_s, frame.time_s) + period_s

        search = frame.time_s - self._searched_s >= SEARCH_INTERVAL_S
        if search:
            self._searched_s = frame.time_s
        sighting = self._last and self._measure(frame, self._last.box)
        if self._last is None or sighting is None:
            sighting = self._find(frame, everywhere=search)
        elif _strays(sighting.box, self._last.box):
            # After a jump, the landmarks take several frames to creep onto the face. The detector is surer.
            sighting = self._find(frame, everywhere=search) or self._measure(frame, sighting.box)
        elif search:
            boxes = find_boxes(self._networks, frame.rgb, next(views(frame.rgb)))
            sighting = self._with_company(frame, sighting, boxes)
        self._last = sighting
        return sighting

    def _find(self, frame: Frame, everywhere: bool) -> Sighting | None:
        for view in itertools.islice(views(frame.rgb), None if everywhere else 1):
            boxes = find_boxes(self._networks, frame.rgb, view)
            for box in boxes[:3]:
                if sighting := self._settle(frame, box):
                    return self._with_company(frame, sighting, boxes)
        return None

    def _with_company(self, frame: Frame, sighting: Sighting, boxes: list[Box]) -> Sighting:
        own = sighting.box
        # The detector also fires on patterns, so the landmark network must agree.
        others = (self._measure(frame, box) for box in boxes[:4] if not own.covers(box))
        crowded = any(
            other.box.side_px >= BYSTANDER_SHARE * own.side_px and not own.covers(other.box)
            for other in others
            if other
        )
        return replace(sighting, crowded=crowded)

    def _settle(self, frame: Frame, box: Box) -> Sighting | None:
        """Measure, and once more if the crop proves to be off the face, which biases the landmarks."""
        sighting = self._measure(frame, box)
        return self._measure(frame, sighting.box) if sighting and _strays(sighting.box, box) else sighting

    def _measure(self, frame: Frame, box: Box) -> Sighting | None:
        placement = square(box.centre, box.side_px * _CROP_MARGIN, box.roll, LANDMARKER_SIDE_PX)
        crop = cut(frame.rgb, placement, (LANDMARKER_SIDE_PX, LANDMARKER_SIDE_PX))
        mesh, logit = self._networks.landmarks(brightened(crop))
        if logit < 0:
            return None
        landmarks = to_picture(placement, mesh[:, :2] - 0.5).astype(np.float32)
        return Sighting(frame.time_s, landmarks, mesh[:, 2] * magnification(placement))


def _strays(found: Box, expected: Box) -> bool:
    moved_px = math.dist(found.centre.tolist(), expected.centre.tolist())
    return moved_px + abs(found.side_px - expected.side_px) / 2 >= _SETTLED_SHARE * found.side_px
