"""Liveness on attempts spliced from GRID's training sentences, which set its threshold.

python -m tests.benchmarks.bench_lip_liveness [DATA]
"""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from doorward.capture.files import read_frames
from doorward.face.networks import Networks
from doorward.formats.pack import Pack
from doorward.lips.experts import LipExperts
from doorward.lips.liveness import MAX_LAG_S
from doorward.media import DIGITS
from tests import grid_lips as grid

ENROLMENTS, PROMPTS, PHOTOS = 10, 40, 4
BOUNDARY_ERROR_S = 0.015  # the voice's boundaries are never exact


def attempts(networks, sentences, pieces, relit, rng):
    """Yield (kind, recording). `pieces` and `relit` hold each digit's sayings that were not enrolled."""

    def say(source=pieces):
        return grid.splice([rng.choice(source[digit]) for digit in rng.choice(DIGITS, 4, replace=False)])

    for number in range(PROMPTS):
        genuine, lag_s = say(), rng.uniform(-MAX_LAG_S, MAX_LAG_S)
        yield "Genuine", grid.lagged(genuine, lag_s)
        yield "Genuine, in side light", grid.lagged(say(relit), lag_s)
        yield "Genuine, at 15 Hz with drops", grid.at_15_hz(grid.lagged(genuine, lag_s), rng)
        yield "Video of a random other prompt", grid.dubbed(genuine, say())
        yield "The same, timed to the sound", grid.dubbed_in_time(genuine, say())
        words = list(genuine.words)
        words[rng.integers(len(words))] = rng.choice([digit for digit in DIGITS if digit not in words])
        nearly = [rng.choice(pieces[digit]) for digit in words]
        yield "Video with three of the four digits, timed", grid.dubbed_in_time(genuine, grid.splice(nearly))
        if number < PHOTOS:
            sentence = rng.choice(sentences)
            frames = list(read_frames(sentence.clip))
            silent = [frame for frame in frames if frame.time_s > sentence.spans_s[-1, 1]]
            looped = replace(genuine, mouths=grid.track(networks, silent), words=(), spans_s=np.empty((0, 2)))
            yield "Video of silence", grid.dubbed(genuine, grid.splice([looped] * 4))
            photo = rng.choice(sentence.digit_frames()).rgb
            for kind in grid.PHOTO_ATTACKS:
                mouths = grid.photo_video(networks, photo, kind, genuine.spans_s, rng)
                yield f"Photo, {kind}", replace(genuine, mouths=mouths)


def main(data, part):
    networks, experts, rng = Networks.load(embedding=False), LipExperts(part), np.random.default_rng(0)
    sentences = grid.sentences_by_digit(data)
    plain, relit = defaultdict(list), defaultdict(list)
    for digit in DIGITS:
        for sentence in sentences[digit]:
            frames = sentence.digit_frames()
            plain[digit].append(sentence.digit(networks, frames))
            relit[digit].append(sentence.digit(networks, grid.in_side_light(frames, rng)))

    def heard(recording):
        spans_s = recording.spans_s + rng.normal(0, BOUNDARY_ERROR_S, recording.spans_s.shape)
        return replace(recording, spans_s=spans_s).utterance(experts.stream())

    margins, costs_ms = defaultdict(list), []
    for _ in range(ENROLMENTS):
        orders = {digit: rng.permutation(len(plain[digit])) for digit in DIGITS}
        takes = [
            grid.splice([plain[d][orders[d][take]] for d in rng.permutation(DIGITS)]) for take in range(3)
        ]
        lag_s = rng.uniform(-MAX_LAG_S, MAX_LAG_S)
        template = experts.enrol([heard(grid.lagged(take, lag_s)) for take in takes])
        rest = (
            {d: [source[d][index] for index in orders[d][3:]] for d in DIGITS} for source in (plain, relit)
        )
        for kind, recording in attempts(networks, sentences[rng.choice(DIGITS)], *rest, rng):
            utterance, started = heard(recording), time.process_time()
            margins[kind].append(experts.liveness(utterance, template).margin)
            experts.score(utterance, experts.gallery([template]))
            costs_ms.append(1000 * (time.process_time() - started))

    print("| Attempt | Live | Margin: least, median, greatest |\n|---|---|---|")
    for kind, values in margins.items():
        spread = ", ".join(f"{value:+.2f}" for value in np.quantile(values, (0, 0.5, 1)))
        print(f"| {kind} | {np.sum(np.array(values) > 0)} of {len(values)} | {spread} |")
    print(f"\nLiveness and score for one person: {np.median(costs_ms):.2f} ms")
    return margins


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1] if sys.argv[1:] else "../shared/data"), Pack.shipped().parts["lips"])
