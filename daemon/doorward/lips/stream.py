"""What is kept of the lips as the frames arrive."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from doorward.arrays import Floats, Ints
from doorward.face.tracker import Sighting
from doorward.lips.mouth import CONTOUR_POINTS, Mouth, Points, brightness, cut_mouth, sample
from doorward.lips.shape import FEATURES, LipModel, LipTracker
from doorward.media import DIGITS, Frame, Sound, Words
from doorward.reasons import Reason

# A camera set to 15 Hz may drop a frame in four and still be followed.
MIN_RATE_HZ = 10.0
MIN_FRAMES = 5
_AMPLE_RATE_HZ = 20.0
_AMPLE_WIDTH_PX = 36.0
_AMPLE_LEVEL = 80.0

NOT_A_DIGIT = -1
_VALUES = {"oh": 0} | {digit: int(digit) for digit in DIGITS}

PATCH_ROWS, PATCH_COLUMNS = 16, 12  # of half a mouth
_PATCH_GRID = np.arange(-23, 24, 2) + 1j * np.arange(-13, 18, 2)[:, None]  # window px from the lips' centre


@dataclass(frozen=True)
class LipProbe:
    times_s: Floats  # (frames,) rising; only frames that showed a face
    contours: Floats  # (frames, 2, CONTOUR_POINTS, 2) the outer and the inner, closed, in the frame's pixels
    features: Floats  # (frames, FEATURES)
    patches: Floats  # (frames, PATCH_ROWS * PATCH_COLUMNS)
    problem: Reason | None
    quality: float


@dataclass(frozen=True)
class Utterance:
    lips: LipProbe
    sound: Sound
    words: Words
    spans_s: Floats  # (words, 2) when each was heard, on the frames' clock

    @property
    def digits(self) -> Ints:
        """(words,) each word's value, or NOT_A_DIGIT."""
        return np.array([_VALUES.get(word, NOT_A_DIGIT) for word in self.words], np.intp)


class LipStream:
    """With `search_steps`, the contours are the active shape model's; without, the landmark network's."""

    def __init__(self, model: LipModel, search_steps: Floats | None) -> None:
        self._model = model
        self._tracker = None if search_steps is None else LipTracker(model, search_steps)
        self._times_s: list[float] = []
        self._contours: list[Floats] = []
        self._features: list[Floats] = []
        self._patches: list[Floats] = []
        self._levels: list[float] = []

    def push(self, frame: Frame, sighting: Sighting | None) -> None:
        if sighting is not None and sighting.fresh:
            self.push_mouth(cut_mouth(frame.time_s, frame.rgb, sighting.landmarks))

    def push_mouth(self, mouth: Mouth) -> None:
        if self._times_s and not mouth.time_s > self._times_s[-1]:
            return
        image = brightness(mouth.window)
        contours = self._tracker.push(mouth.window) if self._tracker else mouth.network_contours
        self._times_s.append(mouth.time_s)
        self._contours.append(mouth.in_frame(contours))
        self._features.append(self._model.features(image, contours))
        self._patches.append(_patch(image, mouth.network_contours))
        self._levels.append(cv2.mean(mouth.window)[0])

    def finish(self) -> LipProbe:
        times_s = np.array(self._times_s)
        contours = np.array(self._contours, np.float32).reshape(-1, 2, CONTOUR_POINTS, 2)
        features = np.array(self._features, np.float32).reshape(-1, FEATURES)
        patches = np.array(self._patches, np.float32).reshape(-1, PATCH_ROWS * PATCH_COLUMNS)
        if problem := shortage(self._times_s):
            return LipProbe(times_s, contours, features, patches, problem, 0.0)
        # One factor for the whole attempt undoes haze and gamma, and leaves the movement as it was.
        patches /= np.sqrt(np.mean(patches * patches)) + 1e-3
        width_px = np.hypot(*(contours[:, 0, 0] - contours[:, 0, CONTOUR_POINTS // 2]).T).mean()
        shares = (
            _rate_hz(self._times_s) / _AMPLE_RATE_HZ,
            width_px / _AMPLE_WIDTH_PX,
            sum(self._levels) / len(self._levels) / _AMPLE_LEVEL,
        )
        return LipProbe(times_s, contours, features, patches, None, float(np.minimum(shares, 1).prod()))


def shortage(times_s: Sequence[float]) -> Reason | None:
    """Why faces seen at these times are too few to follow the lips, if they are."""
    if not times_s:
        return Reason.NO_FACE
    return Reason.LOW_FRAME_RATE if len(times_s) < MIN_FRAMES or _rate_hz(times_s) < MIN_RATE_HZ else None


def _rate_hz(times_s: Sequence[float]) -> float:
    return (len(times_s) - 1) / (times_s[-1] - times_s[0])


def at_times(times_s: Floats, values: Floats, wanted_s: Floats) -> Floats:
    """Interpolate (frames, n) values, of two frames or more, to (*wanted_s.shape, n). The ends repeat."""
    place = np.interp(wanted_s, times_s, np.arange(len(times_s)))
    before = np.minimum(place.astype(np.intp), len(times_s) - 2)
    earlier = values.take(before, axis=0)
    share = (place - before).astype(values.dtype)[..., None]
    between: Floats = earlier + share * (values.take(before + 1, axis=0) - earlier)
    return between


def _patch(image: Floats, contours: Points) -> Floats:
    """A coarse picture of the mouth. It shows teeth, tongue and pouting, which the contours miss."""
    centre = contours[:CONTOUR_POINTS].mean()
    patch = sample(np.asarray(cv2.GaussianBlur(image, (7, 7), 1.4)), _PATCH_GRID + centre)
    patch -= cv2.GaussianBlur(patch, (0, 0), 3)
    # Speech is symmetric; side light and a turned head are not, and cancel when the halves are added.
    folded: Floats = (patch[:, :PATCH_COLUMNS] + patch[:, : PATCH_COLUMNS - 1 : -1]).ravel()
    folded -= folded.mean()
    return folded
