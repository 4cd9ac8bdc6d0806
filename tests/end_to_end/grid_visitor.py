"""A simulated visitor who answers any prompt with digits cut from GRID's sentences."""

import csv
from collections import defaultdict

import numpy as np

from doorward.capture.files import read_frames, read_sound
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

FRAME_RATE_HZ = 25
FRAME_SAMPLES = SAMPLE_RATE_HZ // FRAME_RATE_HZ
REST_S = 0.36


class GridTalker:
    def __init__(self, data, person, seed=0):
        self._rng = np.random.default_rng(seed)
        self.digits = defaultdict(list)  # (clip, start_s, end_s) of each saying
        sentences = defaultdict(list)
        with (data / "grid-words.csv").open(newline="") as file:
            for line in csv.DictReader(file):
                if line["person"] == person:
                    cut = (data / line["clip"], float(line["start_s"]), float(line["end_s"]))
                    sentences[cut[0]].append(cut)
                    if line["word"].isdigit():
                        self.digits[line["word"]].append(cut)
        # The moments before and after a sentence, when the talker is still.
        self._before = [(clip, 0, REST_S) for clip, cuts in sentences.items() if cuts[0][1] > REST_S + 0.1]
        self._after = [(clip, 2.92 - REST_S, 2.92) for clip, cuts in sentences.items() if cuts[-1][2] < 2.5]

    def __call__(self, prompt):
        choices = [self._before, *(self.digits[digit] for digit in prompt), self._after]
        pictures, samples = [], []
        for clip, start_s, end_s in (cuts[self._rng.integers(len(cuts))] for cuts in choices):
            first, last = int(start_s * FRAME_RATE_HZ), int(np.ceil(end_s * FRAME_RATE_HZ))
            pictures += [frame.rgb for frame in read_frames(clip)][first:last]
            samples.append(read_sound(clip).samples[first * FRAME_SAMPLES : last * FRAME_SAMPLES])
        frames = [Frame(number / FRAME_RATE_HZ, rgb) for number, rgb in enumerate(pictures)]
        return [Sound(0.0, np.concatenate(samples)), *frames]
