"""Worse conditions than a recording was made in, to see how the door fails."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.capture.files import read_sound
from doorward.media import Frame, Sound

SENSOR_NOISE_LEVELS = 2.0


@dataclass(frozen=True)
class Degradation:
    noises: tuple[Path, ...] = ()  # one is drawn for each recording
    snr_db: float = math.inf  # over the whole recording
    brightness: float = 1.0  # a factor on pixel values; sensor noise is added below 1
    glare: float = 0.0  # backlight: the share of each pixel that is veiled by white
    blur: float = 0.0  # the Gaussian's standard deviation, as a share of the picture's height
    frame_rate_hz: float = math.inf

    def apply(self, items: Iterable[Frame | Sound], seed: int) -> Iterator[Frame | Sound]:
        rng, recording = np.random.default_rng(seed), list(items)
        noise = self._noise([item.samples for item in recording if isinstance(item, Sound)], rng)
        due_s = 0.0
        for item in recording:
            if isinstance(item, Sound):
                samples, noise = item.samples + noise[: len(item.samples)], noise[len(item.samples) :]
                yield replace(item, samples=samples)
            elif item.time_s >= due_s - 1e-6:
                due_s += 1 / self.frame_rate_hz
                yield replace(item, rgb=self._picture(item.rgb, rng))

    def _noise(self, pieces: list[Floats], rng: np.random.Generator) -> Floats:
        speech = np.concatenate([np.zeros(0, np.float32), *pieces])
        if not (self.noises and len(speech)):
            return np.zeros_like(speech)
        whole = read_sound(self.noises[rng.integers(len(self.noises))]).samples
        noise = np.resize(np.roll(whole, rng.integers(len(whole))), len(speech))
        scaled: Floats = noise * float(speech.std() / max(noise.std(), 1e-9) / 10 ** (self.snr_db / 20))
        return scaled

    def _picture(self, rgb: Pixels, rng: np.random.Generator) -> Pixels:
        values: Floats = rgb.astype(np.float32)
        if self.blur:
            values = np.asarray(cv2.GaussianBlur(values, (0, 0), self.blur * len(values)), np.float32)
        values = values * (self.brightness * (1 - self.glare)) + 255 * self.glare
        if self.brightness < 1:
            values += SENSOR_NOISE_LEVELS * rng.standard_normal((*values.shape[:2], 1), np.float32)
        return np.asarray(values.round().clip(0, 255), np.uint8)
