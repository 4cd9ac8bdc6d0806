"""`doorward fuse` on two files of 100,000 trials and four experts."""

import numpy as np

from doorward.spreadsheet import encode_csv
from tests.benchmarks.figures import Figure, children_s, run

TRIALS = 100_000
# The share of genuine trials, and the standard deviations between the classes.
CASES = {"good experts": (0.01, 2.0), "heavy overlap": (0.5, 0.4)}


def fuse_seconds(folder, genuine_share, distance):
    random = np.random.default_rng(0)
    paths = [folder / "dev.csv", folder / "test.csv"]
    for path in paths:
        people, genuine = random.integers(300, size=TRIALS), random.random(TRIALS) < genuine_share
        scores = (random.normal(size=(TRIALS, 4)) + distance * genuine[:, None]) * [1, 100, 0.01, 5]
        scores[random.random(scores.shape) < 0.02] = np.nan
        lines = np.column_stack([people, people + ~genuine, scores]).tolist()
        path.write_bytes(encode_csv([["person", "claim", *"abcd"], *lines]))
    return children_s(run, "doorward", "fuse", *paths, "--out", folder / "fused")


def fuse(studio):
    for name, case in CASES.items():
        yield Figure(
            f"`doorward fuse`, 100,000 trials in each file, {name}", fuse_seconds(studio.scratch, *case), "s"
        )
