"""Synthetic talkers: drawn mouths with known contours, each with its own looks and way of speaking."""

import functools

import cv2
import numpy as np

from doorward.lips.experts import LipExperts
from doorward.lips.mouth import CONTOUR_POINTS, WINDOW_HEIGHT, WINDOW_WIDTH, Mouth
from doorward.media import DIGITS
from doorward_trainer.fitting.lips.fit import fit_recordings
from doorward_trainer.fitting.lips.recordings import Recording

RING = -np.exp(2j * np.pi * np.arange(CONTOUR_POINTS) / CONTOUR_POINTS)
AT_REST = np.array([0.0, 0.5, 0.0])


class Talker:
    def __init__(self, seed):
        self.name, self.rng = f"talker-{seed}", np.random.default_rng(seed)
        self.half_width, self.thickness, self.skin, self.lip = self.rng.uniform(
            (15, 3, 140, 70), (21, 7, 200, 115)
        )
        self.postures = self.rng.uniform(0, 1, (len(DIGITS), 3, 3))  # digit, moment, (opening, spread, teeth)

    def mouth(self, time_s, opening, spread, teeth):
        half_width, gap = self.half_width * (0.8 + 0.4 * spread), 0.4 + 6 * opening
        outer = half_width * RING.real + 1j * (gap + self.thickness) * RING.imag
        inner = 0.85 * half_width * RING.real + 1j * gap * RING.imag
        contours = np.concatenate([outer, inner]) + 39.5 + 32j + 0.5j * gap
        picture = np.full((4 * WINDOW_HEIGHT, 4 * WINDOW_WIDTH), self.skin, np.float32)
        for contour, level in zip(contours.reshape(2, -1), (self.lip, 20 + 120 * teeth), strict=True):
            corners = np.int32(np.round(4 * np.c_[contour.real, contour.imag] + 1.5))
            cv2.fillPoly(picture, [corners], level)
        window = cv2.resize(picture, (WINDOW_WIDTH, WINDOW_HEIGHT), interpolation=cv2.INTER_AREA)
        window = (window + self.rng.normal(0, 2, window.shape)).clip(0, 255).astype(np.uint8)
        return Mouth(time_s, window, contours + self.rng.normal(0, 0.1, len(contours)), 0j, 1 + 0j)

    def say(self, digits, *, rate_hz=25, lag_s=0.0, miming=None, vigour=1.0):
        """At a natural pace, with pauses. The lips show `miming`, if given, in time with the sound."""
        edges_s = np.cumsum(self.rng.uniform((0.25, 0.4), (0.4, 0.6), (len(digits), 2)).ravel())
        spans_s = edges_s.reshape(-1, 2)
        moments_s = spans_s[:, :1] + np.diff(spans_s) * np.array([-0.15, 0.15, 0.5, 0.85, 1.15]) + lag_s
        postures = np.vstack([(AT_REST, *self.postures[int(digit)], AT_REST) for digit in miming or digits])
        postures = AT_REST + vigour * (postures - AT_REST)
        mouths = [
            self.mouth(time_s, *(np.interp(time_s, moments_s.ravel(), each) for each in postures.T))
            for time_s in np.arange(0, edges_s[-1] + 0.3, 1 / rate_hz)
        ]
        return Recording(self.name, mouths, tuple(digits), spans_s)

    def enrolment(self, **conditions):
        return [self.say(self.rng.permutation(DIGITS).tolist(), **conditions) for _ in range(3)]


@functools.cache
def background():
    talkers = [Talker(seed) for seed in range(100, 108)]
    return [talker.say(digits, rate_hz=15) for talker in talkers for digits in ("014", "258", "3679")]


@functools.cache
def fitted(recipe):
    return fit_recordings(background(), recipe)


def experts_of(recipe):
    return LipExperts(fitted(recipe).part)


def heard(experts, recording):
    return recording.utterance(experts.stream())


def enrolled(experts, recordings):
    return experts.enrol([heard(experts, recording) for recording in recordings])
