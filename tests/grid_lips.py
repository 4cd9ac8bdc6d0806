"""Attempts and attacks for the lips, made from GRID's training sentences and never from its test attempts."""

import csv
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from doorward.capture.files import read_frames
from doorward.face.tracker import FaceTracker
from doorward.lips.mouth import cut_mouth
from doorward.media import DIGITS, Frame
from doorward_trainer.fitting.lips.recordings import Recording

PERIOD_S = 0.04
PHOTO_ATTACKS = ("still", "shaken", "tilted", "bent", "stretched in time")


@dataclass(frozen=True)
class Sentence:
    clip: Path
    person: str
    words: tuple
    spans_s: np.ndarray

    @property
    def digit_place(self):
        return next(place for place, word in enumerate(self.words) if word in DIGITS)

    def digit_frames(self):
        start_s, end_s = self.spans_s[self.digit_place] + (-PERIOD_S / 2, PERIOD_S / 2)
        return [frame for frame in read_frames(self.clip) if start_s < frame.time_s < end_s]

    def digit(self, networks, frames):
        place = slice(self.digit_place, self.digit_place + 1)
        return Recording(self.person, track(networks, frames), self.words[place], self.spans_s[place])


def read_sentences(data):
    clips = defaultdict(list)
    with (data / "grid-words.csv").open(newline="") as file:
        for line in csv.DictReader(file):
            clips[data / line["clip"], line["person"]].append(line)
    return [
        Sentence(
            clip,
            person,
            tuple(line["word"] for line in lines),
            np.array([(line["start_s"], line["end_s"]) for line in lines], float),
        )
        for (clip, person), lines in clips.items()
    ]


def sentences_by_digit(data):
    """Talker s1's, as no one else says every digit."""
    sentences = [sentence for sentence in read_sentences(data) if sentence.person == "s1"]
    return {digit: [sentence for sentence in sentences if digit in sentence.words] for digit in DIGITS}


def track(networks, frames):
    tracker = FaceTracker(networks)
    sighted = ((frame, tracker.push(frame)) for frame in frames)
    return [cut_mouth(frame.time_s, frame.rgb, sighting.landmarks) for frame, sighting in sighted if sighting]


def splice(pieces):
    mouths, spans_s = [], []
    for piece in pieces:
        moved = lagged(piece, len(mouths) * PERIOD_S - piece.mouths[0].time_s)
        spans_s.append(piece.spans_s + moved.mouths[0].time_s - piece.mouths[0].time_s)
        mouths += moved.mouths
    words = tuple(word for piece in pieces for word in piece.words)
    return Recording(pieces[0].person, mouths, words, np.concatenate(spans_s))


def lagged(recording, lag_s):
    return replace(recording, mouths=[replace(each, time_s=each.time_s + lag_s) for each in recording.mouths])


def at_15_hz(recording, rng):
    """With uneven stamps, and a tenth of the frames dropped."""
    kept = np.flatnonzero(np.diff(np.floor(0.6 * np.arange(-1, len(recording.mouths)))))
    mouths = [recording.mouths[index] for index in kept if rng.random() > 0.1]
    return replace(recording, mouths=[replace(m, time_s=m.time_s + rng.normal(0, 0.004)) for m in mouths])


def dubbed(sound, picture):
    return replace(sound, mouths=picture.mouths)


def dubbed_in_time(sound, picture):
    """The other video is sped up and slowed down, so that each of its digits falls on one that is heard."""
    own_s, heard_s = (np.r_[-1, np.sort(each.spans_s.ravel()), 99] for each in (picture, sound))
    mouths = [replace(each, time_s=float(np.interp(each.time_s, own_s, heard_s))) for each in picture.mouths]
    return replace(sound, mouths=mouths)


def in_side_light(frames, rng):
    """Warm, from one side, on a camera that is noisier, further away and tilted."""
    height, width = frames[0].rgb.shape[:2]
    rows, columns = np.ogrid[:height, :width]
    light = (1 + (columns - 165) / 110 + (rows - 190) / 300).clip(0.25, 1.7)[..., None] * (1.05, 0.9, 0.65)
    curve = 255 * (np.arange(256) / 255) ** 1.4
    placement = cv2.getRotationMatrix2D((width / 2, height / 2), 6, 0.88)
    lit = (cv2.warpAffine(light * curve[frame.rgb], placement, (width, height)) for frame in frames)
    noisy = ((rgb + rng.normal(0, 3, (height, width, 1))).clip(0, 255).astype(np.uint8) for rgb in lit)
    return [Frame(frame.time_s, rgb) for frame, rgb in zip(frames, noisy, strict=True)]


def photo_video(networks, rgb, kind, spans_s, rng):
    """The mouths of one picture, moved in one of the PHOTO_ATTACKS ways while the spans are heard."""
    mouth = track(networks, [Frame(0.0, rgb)])[0]
    (centre_x, centre_y), size_px = mouth.in_frame(mouth.network_contours).mean(axis=0), 80 * abs(mouth.step)
    rows, columns = np.indices(rgb.shape[:2], np.float32)
    x, y = (columns - centre_x) / size_px, (rows - centre_y) / size_px
    rates_hz, phases = rng.uniform(1, 4, 3), rng.uniform(0, 2 * np.pi, 3)

    def shown(time_s):
        a, b, c = np.sin(2 * np.pi * rates_hz * time_s + phases)
        opening = np.sin(np.pi * ((time_s - spans_s[:, 0]) / np.diff(spans_s)[:, 0]).clip(0, 1)).max()
        across, down = {
            "still": lambda: (0 * x, 0 * y),
            "shaken": lambda: (0.1 * (a - c * y), 0.1 * (b + c * x)),
            "tilted": lambda: (0.1 * x * (a + b * y), 0.15 * y * (c + b * y)),
            "bent": lambda: (0.06 * a * np.tanh(4 * x), 0.06 * b * np.tanh(4 * y) + 0.1 * c * np.cos(3 * x)),
            "stretched in time": lambda: (0 * x, -0.06 * opening * np.tanh(8 * y)),
        }[kind]()
        places = np.float32([columns + size_px * across, rows + size_px * down])
        return Frame(time_s, cv2.remap(rgb, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    return track(networks, map(shown, np.arange(0, spans_s.max(), PERIOD_S)))
