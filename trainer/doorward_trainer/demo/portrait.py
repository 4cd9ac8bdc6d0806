"""A drawn head and shoulders, without the mouth. Lengths are pixels from the point between the eyes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from doorward.arrays import Floats, Pixels

WIDTH_PX, HEIGHT_PX = 400, 340
ORIGIN_PX = np.array([200, 145])
X, Y = np.meshgrid(
    np.arange(WIDTH_PX, dtype=np.float32) - int(ORIGIN_PX[0]),
    np.arange(HEIGHT_PX, dtype=np.float32) - int(ORIGIN_PX[1]),
)

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Looks:
    skin: Colour
    hair: Colour
    iris: Colour
    lips: Colour
    half_width: float
    jaw_half_width: float
    chin_y: float
    eye_x: float
    eye_size: tuple[float, float]  # half its width and half its height
    eye_slant: float  # how far the outer corner is raised
    brow_y: float
    brow_arch: float
    brow_thickness: float
    nose_y: float
    nose_half_width: float
    mouth_y: float
    mouth_half_width: float
    lip_thickness: float
    hairline_y: float
    hair_length: float
    features: frozenset[Literal["beard", "freckles", "glasses", "wrinkles"]]
    seed: int  # fixes the skin's texture and the face's small bumps


def draw_portrait(looks: Looks) -> Pixels:
    """Return (HEIGHT_PX, WIDTH_PX, 3)."""
    rng = np.random.default_rng(looks.seed)
    picture = np.array([150, 168, 182], np.float32) * (1 - Y / 900 + X / 2500)[..., None]
    hair = np.multiply.outer(1 + 0.2 * _grain(rng, 0.7, 9), looks.hair)
    outer, length = looks.half_width + 11, looks.hair_length
    _paint(
        picture, _symmetric([(0, -128), (outer - 22, -112), (outer, -45), (outer, length), (0, length)]), hair
    )
    neck = looks.jaw_half_width * 0.72
    neck_shade = np.clip(0.5 + (Y - looks.chin_y) / 170, 0.5, 0.85)
    _paint(
        picture,
        _symmetric([(0, 60), (neck, 60), (neck, 150), (neck + 25, 220), (0, 220)]),
        np.multiply.outer(neck_shade, looks.skin),
    )
    shirt = [(0, 192), (neck, 180), (neck + 8, 150), (150, 185), (175, 260), (0, 260)]
    _paint(picture, _symmetric(shirt), rng.uniform(40, 130, 3))

    skin = np.multiply.outer(_shading(looks, rng), looks.skin)
    for side in (-1, 1):
        _paint(picture, ellipse((side * looks.half_width, 20), (10, 25)), np.multiply(looks.skin, 0.72))
    width, jaw, chin = looks.half_width, looks.jaw_half_width, looks.chin_y
    outline = [
        (0, -112),
        (width - 14, -98),
        (width, -20),
        (width, 35),
        (jaw, chin - 32),
        (jaw / 2.4, chin),
        (0, chin + 2),
    ]
    head = _symmetric(outline)
    _paint(picture, head, skin)
    if "beard" in looks.features:
        edge = (
            looks.nose_y
            + 8
            - np.maximum(np.abs(X) - 45, 0)
            + 16 * _bump(42, looks.nose_y + 12, 12, 30, mirrored=True)
        )
        cover = np.clip((Y - edge) / 9, 0, 1) * np.clip(0.75 + 0.2 * _grain(rng, 0.6, 1.6), 0, 1)
        _paint(picture, head, hair, cover)
    top = looks.hairline_y
    fringe = [
        (0, -126),
        (width - 10, -112),
        (width + 6, -45),
        (width + 1, 10),
        (width - 8, -25),
        (width - 22, top),
        (0, top - 4),
    ]
    _paint(picture, _symmetric(fringe), hair)
    for side in (-1, 1):
        _draw_eye(picture, looks, side, hair)
    return np.asarray(np.clip(cv2.GaussianBlur(picture, (0, 0), 0.5), 0, 255), np.uint8)


def ellipse(centre: tuple[float, float], radii: tuple[float, float]) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 32)
    return np.asarray(np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre)


def fill(picture: Pixels, outline: Floats, colour: ArrayLike) -> None:
    """Fill an outline, (points, 2), to a sixteenth of a pixel so that slow movement is smooth."""
    points = np.round((outline + ORIGIN_PX) * 16).astype(np.int32)
    cv2.fillPoly(picture, [points], np.asarray(colour, float).tolist(), cv2.LINE_AA, shift=4)


def band(x: Floats, top: Floats, bottom: Floats) -> Floats:
    """The outline of the area between two curves."""
    return np.concatenate([np.column_stack([x, top]), np.column_stack([x, bottom])[::-1]])


def _shading(looks: Looks, rng: np.random.Generator) -> Floats:
    """The skin's brightness: a relief lit from above and in front, with its marks."""
    nose_y, nose_x = looks.nose_y, looks.nose_half_width
    relief = 75 * np.sqrt(np.clip(1.15 - (X / looks.half_width) ** 2 - ((Y - 10) / 175) ** 2, 0.01, None))
    relief += 13 * _bump(0, nose_y * 0.55, nose_x * 0.42, nose_y * 0.4)
    relief += 12 * _bump(0, nose_y - 9, nose_x * 0.5, 7)
    relief += 7 * _bump(nose_x * 0.78, nose_y - 5, 4.5, 5, mirrored=True)
    relief -= 8 * _bump(looks.eye_x - 4, -2, 18, 11, mirrored=True)
    relief += 6 * _bump(looks.eye_x + 10, 32, 18, 16, mirrored=True)
    relief += 6 * _bump(0, looks.chin_y - 17, 20, 10)
    relief += 0.7 * _grain(rng, 7, 7)
    down, across = np.gradient(relief)
    light = (0.88 + 0.42 * down + 0.1 * across) / np.sqrt(1 + down**2 + across**2)
    shade = 0.45 + 0.6 * np.clip(light, 0, 1) + 0.018 * _grain(rng, 0.8, 0.8)
    shade *= 1 - 0.7 * np.minimum(1.4 * _bump(nose_x * 0.5, nose_y, nose_x * 0.23, 2.2, mirrored=True), 1)
    shade *= 1 - 0.16 * _bump(looks.eye_x - 3, -2, 17, 10, mirrored=True)
    if "freckles" in looks.features:
        spots = np.clip(_grain(rng, 1.1, 1.1) - 0.9, 0, 1)
        shade *= 1 - 0.25 * spots * np.minimum(1.5 * _bump(0, 28, 55, 17), 1)
    if "wrinkles" in looks.features:
        shade *= 1 - 0.25 * np.cos((Y - X**2 / 600) / 3) ** 8 * _bump(0, looks.brow_y - 26, 42, 13)
        fold_x = nose_x + 3 + 3.4 * np.sqrt(np.maximum(Y - nose_y + 8, 0))
        shade *= 1 - 0.35 * np.exp(-(((np.abs(X) - fold_x) / 2.2) ** 2)) * _bump(0, nose_y + 15, 200, 16)
        shade *= 1 - 0.3 * np.exp(-(((np.hypot(np.abs(X) - looks.eye_x, Y + 8) - 25) / 1.8) ** 2)) * (Y > 6)
    return np.asarray(shade)


def _draw_eye(picture: Floats, looks: Looks, side: int, hair: Floats) -> None:
    along = np.linspace(-1, 1, 21)  # from the nose outwards
    half_width, half_height = looks.eye_size
    x = side * (looks.eye_x + half_width * along)
    bow, axis = 1 - along**2, -looks.eye_slant * along
    upper, lower = axis - half_height * 1.15 * bow, axis + half_height * 0.85 * bow
    opening = band(x, upper, lower)
    _paint(picture, opening, (222, 216, 210))
    centre = side * looks.eye_x
    for offset, radius, colour in ((0, 7, looks.iris), (0, 3, (12, 10, 10)), (-2, 0.8, (250, 250, 250))):
        _paint(picture, ellipse((centre + offset, offset - 1), (radius, radius)), colour, _mask(opening))
    _paint(picture, band(x, upper - 1.4 * bow, upper), (30, 22, 20))
    _paint(picture, band(x, upper - 5, upper - 4.8), np.multiply(looks.skin, 0.45), 0.5)
    _paint(picture, band(x, lower, lower + 0.2), np.multiply(looks.skin, 0.5), 0.7)
    brow = looks.brow_y - looks.brow_arch * (1 - (along - 0.2) ** 2) - looks.eye_slant * along
    thickness = looks.brow_thickness * np.sqrt(np.clip(bow, 0.05, 1)) * (1 - 0.3 * along)
    brow_x = side * (looks.eye_x + 2 + 1.45 * half_width * along)
    _paint(picture, band(brow_x, brow - thickness / 2, brow + thickness / 2), hair * 0.7, 0.9)
    if "glasses" in looks.features:
        rim = looks.eye_x - 9
        frame = np.concatenate([ellipse((centre, 2), (rim + 2, 20)), ellipse((centre, 2), (rim, 18))])
        _paint(picture, frame, (40, 32, 36))
        for start, end in ((0, 8), (looks.eye_x + rim, looks.half_width)):
            _paint(
                picture, band(side * np.array([start, end]), np.full(2, -4.0), np.full(2, -2.0)), (40, 32, 36)
            )


def _symmetric(right_half: Sequence[tuple[float, float]]) -> Floats:
    """Mirror half an outline, and round its corners by cutting them again and again."""
    half = np.array(right_half, float)
    points = np.concatenate([half, half[-2:0:-1] * (-1, 1)])
    for _ in range(4):
        following = np.roll(points, -1, axis=0)
        points = np.stack([3 * points + following, points + 3 * following], axis=1).reshape(-1, 2) / 4
    return points


def _mask(outline: Floats) -> Floats:
    mask = np.zeros((HEIGHT_PX, WIDTH_PX), np.uint8)
    fill(mask, outline, [255])
    return mask / np.float32(255)


def _paint(picture: Floats, outline: Floats, colour: ArrayLike, opacity: Floats | float = 1.0) -> None:
    cover = _mask(outline) * opacity
    inside = np.nonzero(cover)
    picture[inside] += cover[inside][:, None] * (
        np.broadcast_to(colour, picture.shape)[inside] - picture[inside]
    )


def _bump(x: float, y: float, width: float, height: float, *, mirrored: bool = False) -> Floats:
    across = np.abs(X) if mirrored else X
    return np.asarray(np.exp(-(((across - x) / width) ** 2 + ((Y - y) / height) ** 2) / 2))


def _grain(rng: np.random.Generator, width: float, height: float) -> Floats:
    """Smooth noise of unit variance."""
    noise = cv2.GaussianBlur(rng.standard_normal(X.shape, np.float32), (0, 0), sigmaX=width, sigmaY=height)
    return np.asarray(noise / noise.std())
