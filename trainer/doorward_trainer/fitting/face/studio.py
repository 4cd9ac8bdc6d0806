"""New pictures of a face from one photo: turned, relit, and taken by a door's kind of camera."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.face.egm import unit
from doorward.face.geometry import cut, square
from doorward.face.tracker import Sighting
from doorward_trainer.fitting.face.relief import depth_map, smoothed

SIDE_PX = 256
FACE_PX = 150
HARD_LIGHT_SHARE = 0.4  # of the most careless shots
_EYE_CORNERS = ((33, 133), (362, 263))
_TEMPLES = (127, 356)
_BEARD = (58, 207, 2, 427, 288, 365, 152, 136)  # its outline
_LIPS = (61, 39, 0, 269, 291, 405, 17, 181)
_BROWS_AND_EYES = (
    (70, 105, 107, 55, 52),
    (300, 334, 336, 285, 282),
    (130, 29, 28, 243, 23),
    (359, 259, 258, 463, 253),
)


@dataclass(frozen=True)
class Camera:
    """What all pictures at one door have in common."""

    face_px: float
    blur_px: float  # of the lens, at FACE_PX
    noise: float  # standard deviation, in levels of 255
    exposure: float = 1.0
    gamma: float = 1.0
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)
    grey: bool = False
    lamp: tuple[float, float] = (0.0, 0.0)  # the main light's offset to the right and downwards
    jpeg_quality: int = 85
    stretch: float = 1.0  # of widths: a wide lens and pixels that are not square distort every face alike
    distance_px: float = math.inf  # from the face, at FACE_PX; an arm's length is about 500
    haze: float = 0.0  # the level, out of 255, that stray light adds
    smoothing: float = 0.0  # the contrast, in levels, below which its noise filter wipes out detail
    sharpening: float = 0.0


CAMERAS = (
    Camera(150, 0.3, 1.5),
    Camera(140, 0.8, 3.0, exposure=0.7, tint=(1.15, 0.95, 0.7), lamp=(0.0, -1.0)),
    Camera(120, 0.6, 2.0, exposure=1.15, gamma=0.8, tint=(0.85, 1.0, 1.1), lamp=(0.8, -0.3), jpeg_quality=50),
    Camera(85, 0.8, 2.0, gamma=1.2, grey=True, lamp=(0.0, -0.4)),
    Camera(110, 1.0, 3.0, exposure=0.35, gamma=1.2, lamp=(-0.8, 0.0)),
    Camera(130, 2.2, 2.0, exposure=0.8, gamma=1.4, lamp=(0.0, 0.5), jpeg_quality=60),
    Camera(68, 1.0, 3.0, exposure=0.8, lamp=(-0.3, -0.6), jpeg_quality=60),
    Camera(100, 1.2, 6.0, exposure=0.6, gamma=0.8, grey=True),
    Camera(140, 1.0, 3.0, distance_px=300, sharpening=1.2, lamp=(0.0, -0.7)),
    Camera(130, 1.2, 2.0, stretch=0.93, smoothing=20, jpeg_quality=40),
    Camera(115, 0.8, 3.0, exposure=0.6, stretch=1.07, haze=35, smoothing=10, sharpening=0.8),
    Camera(150, 0.5, 2.0, gamma=1.5, distance_px=450, smoothing=25, sharpening=0.6, lamp=(0.4, 0.3)),
)


@dataclass(frozen=True)
class Sitter:
    """One photo of a face, upright and in the middle, with its shape."""

    rgb: Pixels  # (SIDE_PX, SIDE_PX, 3)
    landmarks: Floats  # (468, 2) px
    depth: Floats  # (SIDE_PX, SIDE_PX) px
    normals: Floats  # (SIDE_PX, SIDE_PX, 3) to the right, downwards and towards the camera
    hollows: Floats  # (SIDE_PX, SIDE_PX) px below the surroundings, as the eye sockets are

    @classmethod
    def from_photo(cls, rgb: Pixels, sighting: Sighting) -> Self:
        box = sighting.box
        placement = square(box.centre, box.side_px * SIDE_PX / FACE_PX, box.roll, SIDE_PX)
        mesh = sighting.mesh_in(placement)
        fine = smoothed(depth_map(mesh, (SIDE_PX, SIDE_PX)), 2)
        down, across = np.gradient(fine)
        normals = unit(np.dstack([across, down, np.ones_like(fine)]))
        hollows = fine - smoothed(fine, 8)
        return cls(cut(rgb, placement, (SIDE_PX, SIDE_PX)), mesh[:, :2], smoothed(fine, 5), normals, hollows)

    def with_glasses(self, random: np.random.Generator) -> Self:
        """Few studio sets have glasses, and without them here any two wearers would look alike."""
        eyes = [self.landmarks[list(corners)].mean(axis=0) for corners in _EYE_CORNERS]
        radii = np.ptp(eyes, axis=0)[0] * random.uniform([0.36, 0.2], [0.45, 0.38])
        angles = np.linspace(0, 2 * np.pi, 24)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        rim = np.sign(circle) * np.abs(circle) ** random.uniform(0.5, 1) * radii + [0, random.uniform(0, 7)]
        inward = np.array([radii[0], 0])
        temples = self.landmarks[list(_TEMPLES)]
        bars = [
            (temples[0], eyes[0] - inward),
            (eyes[0] + inward, eyes[1] - inward),
            (eyes[1] + inward, temples[1]),
        ]
        lines = [np.round(line).astype(np.int32) for line in (eyes[0] + rim, eyes[1] + rim, *bars)]
        drawn = self.rgb.copy()
        cv2.polylines(
            drawn, lines, False, (random.uniform(10, 110),) * 3, int(random.integers(1, 4)), cv2.LINE_AA
        )
        return replace(self, rgb=drawn)

    def on_another_day(self, random: np.random.Generator) -> Self:
        """A studio's photos are minutes apart, so they would teach that hair, stubble and make-up last."""
        stubble = smoothed(self._inside([_BEARD]) * (1 - self._inside([_LIPS])), 3)
        stubble *= 1 + 0.3 * _blotches(90, 1, random)
        make_up = [smoothed(self._inside(outlines), 1.5) for outlines in ([_LIPS], _BROWS_AND_EYES)]
        darkening = sum(random.normal(0.03, 0.12) * area for area in (stubble, *make_up))
        hair = smoothed(1 - self._inside([range(len(self.landmarks))]), 8)[..., None] ** 2
        down, across = np.indices((SIDE_PX, SIDE_PX), np.float32)
        source = np.dstack([across, down]) + 6 * hair * _blotches(6, 2, random)
        combed = _sampled(np.asarray(self.rgb * np.exp(-darkening)[..., None], np.float32), source)
        return replace(self, rgb=combed.clip(0, 255).astype(np.uint8))

    def _inside(self, outlines: Iterable[Sequence[int]]) -> Floats:
        mask = np.zeros((SIDE_PX, SIDE_PX), np.float32)
        for outline in outlines:
            cv2.fillConvexPoly(mask, cv2.convexHull(self.landmarks[list(outline)].astype(np.int32)), (1,))
        return mask

    def shoot(self, camera: Camera, carelessness: float, random: np.random.Generator) -> Pixels:
        """A picture. `carelessness`, from 0 to 1, scales how far pose, light and steadiness stray."""
        lamp = camera.lamp + random.normal(0, 0.2 + 0.6 * carelessness, 2)
        scene: Floats = self.rgb * self._shading(lamp, random)[..., None]
        if random.random() < HARD_LIGHT_SHARE * carelessness:
            scene = self._in_hard_light(scene, lamp, random)
        if random.random() < 0.6:
            scene = _with_backdrop(scene, random)
        angles = np.radians(random.uniform(-1, 1, 3) * [28, 16, 12]) * (0.4 + 0.6 * carelessness)
        return _exposed(self._turned(scene, angles, camera, random), camera, carelessness, random)

    def _shading(self, lamp: Floats, random: np.random.Generator) -> Floats:
        facing = self.normals @ unit(np.array([*lamp, 1], np.float32))
        ambient = random.uniform(0.25, 0.7)
        shading = ambient + (1 - ambient) * np.maximum(facing, 0)
        # The photo has a light of its own, from the front, which is partly taken out.
        shading /= np.maximum(self.normals[..., 2], 0.5) ** random.uniform(0, 1)
        shading *= np.exp(0.12 * _blotches(5, 1, random) - random.uniform(-0.01, 0.05) * self.hollows)
        return np.asarray(0.8 * shading / np.quantile(shading[80:176:4, 80:176:4], 0.8), np.float32)

    def _in_hard_light(self, scene: Floats, lamp: Floats, random: np.random.Generator) -> Floats:
        """Sun or a bare bulb: the skin shines, and the nose, the brows and a roof's edge cast shadows."""
        blocked = np.zeros_like(self.depth)
        for rise_px in (4, 8, 14, 22):
            towards_lamp = np.column_stack([np.eye(2), -rise_px * lamp])
            there = cv2.warpAffine(
                self.depth, towards_lamp, self.depth.shape, borderMode=cv2.BORDER_REPLICATE
            )
            blocked = np.maximum(blocked, (self.depth - there - rise_px) / 2 + 0.5)
        down, across = np.indices((SIDE_PX, SIDE_PX), np.float32) - SIDE_PX / 2
        angle = random.uniform(0, 2 * math.pi)
        edge = (
            across * math.cos(angle) + down * math.sin(angle) - random.uniform(-20, 100)
        ) / random.uniform(2, 25)
        lit = 1 - np.maximum(blocked, edge).clip(0, 1)
        halfway = unit(unit(np.array([*lamp, 1], np.float32)) + np.array([0, 0, 1], np.float32))
        shine = random.uniform(0, 45) * np.maximum(self.normals @ halfway, 0) ** 30 * lit
        shaded = scene * (random.uniform(0.9, 1.5) * (1 - random.uniform(0.2, 0.65) * (1 - lit)))[..., None]
        return np.asarray(shaded + shine[..., None], np.float32)

    def _turned(self, scene: Floats, angles: Floats, camera: Camera, random: np.random.Generator) -> Floats:
        yaw, pitch, roll = angles
        # Each new pixel's source depends on the depth there, so it is found by iteration, on a coarse grid.
        coarse = (np.arange(SIDE_PX // 4, dtype=np.float32) + 0.5) * 4 - SIDE_PX / 2
        across, down = np.meshgrid(coarse / camera.stretch, coarse)
        across, down = (
            across * np.cos(roll) - down * np.sin(roll),
            across * np.sin(roll) + down * np.cos(roll),
        )
        source = np.zeros((*across.shape, 2), np.float32)
        depth = np.zeros_like(across)
        for _ in range(8):
            spread = 1 + depth / camera.distance_px
            source[..., 0] = (across * spread - depth * np.sin(yaw)) / np.cos(yaw) + (SIDE_PX - 1) / 2
            source[..., 1] = (down * spread - depth * np.sin(pitch)) / np.cos(pitch) + (SIDE_PX - 1) / 2
            depth = (depth + _sampled(self.depth, source)) / 2
        # Skin moves a little from day to day, with expression, and with the lens's perspective.
        return _sampled(scene, _enlarged(source) + 0.9 * _blotches(7, 2, random))


def _with_backdrop(scene: Floats, random: np.random.Generator) -> Floats:
    """A studio's plain wall would let the models trust what lies beside the head."""
    down, across = (np.indices((SIDE_PX, SIDE_PX), np.float32) - SIDE_PX / 2) / FACE_PX
    outside = np.clip((np.hypot(across / 0.5, (down + 0.08) / 0.7) - 1) * 20, 0, 1)[..., None]
    # Blotches that are much longer one way than the other pass for boards, bricks and railings.
    cells = np.exp(random.uniform(1, 3.7, 2)).astype(int)
    pattern = _enlarged(random.standard_normal(cells, np.float32), cv2.INTER_CUBIC)
    backdrop = random.uniform(20, 200) * np.exp(0.35 * pattern)
    return np.asarray(scene + outside * (backdrop[..., None] - scene), np.float32)


def _exposed(scene: Floats, camera: Camera, carelessness: float, random: np.random.Generator) -> Pixels:
    shake_px = random.exponential(0.7 * carelessness, 2)
    blur_x, blur_y = np.hypot(camera.blur_px, shake_px)
    side_px = round(SIDE_PX * camera.face_px / FACE_PX * random.uniform(0.9, 1.1))
    blurred = cv2.GaussianBlur(scene, (0, 0), sigmaX=blur_x, sigmaY=blur_y)
    image = cv2.resize(blurred, (side_px, side_px), interpolation=cv2.INTER_AREA)
    exposure = camera.exposure * np.exp(random.normal(0, 0.1 + 0.25 * carelessness))
    gains = np.asarray(255 * exposure * np.array(camera.tint), np.float32)
    image = cv2.pow(np.maximum(image / 255, 0), camera.gamma) * gains
    image += camera.haze + camera.noise * random.standard_normal((side_px, side_px, 1), np.float32)
    if camera.smoothing:
        image = cv2.bilateralFilter(image, 5, 3 * camera.smoothing, 2)  # it sums the three colours' contrasts
    if camera.sharpening:
        image += camera.sharpening * (image - cv2.GaussianBlur(image, (0, 0), 1.5))
    pixels = np.clip(image, 0, 255).astype(np.uint8)
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if camera.grey else cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, camera.jpeg_quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)


def _blotches(cells: int, channels: int, random: np.random.Generator) -> Floats:
    return _enlarged(random.standard_normal((cells, cells, channels), np.float32), cv2.INTER_CUBIC)


def _enlarged(field: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    return np.asarray(cv2.resize(field, (SIDE_PX, SIDE_PX), interpolation=interpolation), np.float32)


def _sampled(image: Floats, source: Floats) -> Floats:
    return np.asarray(
        cv2.remap(image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32
    )
