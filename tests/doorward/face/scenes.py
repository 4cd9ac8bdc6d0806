"""Frames of the demo's drawn faces, so that these tests need no recordings."""

import functools

import cv2
import numpy as np

from doorward.media import Frame
from doorward_trainer.demo.portrait import ORIGIN_PX, draw_portrait

EMPTY = np.full((480, 640, 3), 110, np.uint8)
_portrait = functools.cache(draw_portrait)


def scene(person, at=(320, 220), scale=1.0, degrees=0.0, behind=EMPTY):
    """`at` is the point between the eyes. At a scale of 1 the face is about 200 px high."""
    placement = cv2.getRotationMatrix2D(ORIGIN_PX.tolist(), degrees, scale)
    placement[:, 2] += np.array(at) - ORIGIN_PX
    portrait = _portrait(person.looks)
    return cv2.warpAffine(
        portrait, placement, behind.shape[1::-1], behind.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )


def video(*parts, rate_hz=10):
    """Each part is a picture and how many seconds it stays."""
    pictures = [rgb for rgb, length_s in parts for _ in range(round(length_s * rate_hz))]
    return [Frame(100 + number / rate_hz, rgb) for number, rgb in enumerate(pictures)]


def observe(experts, frames):
    stream = experts.stream()
    for frame in frames:
        stream.push(frame)
    return stream.finish()


def photographed(experts, rgb):
    return observe(experts, [Frame(0.0, rgb)])
