"""`doorward fuse` on two files of 100,000 trials and four experts: python -m tests.benchmarks.bench_fuse"""

import tempfile
import time
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from doorward.spreadsheet import encode_csv
from doorward_trainer.cli import main as doorward

TRIALS, LIMIT_S = 100_000, 60
# The share of genuine trials, and the standard deviations between the classes.
CASES = {"good experts": (0.01, 2.0), "heavy overlap": (0.5, 0.4), "pure noise": (0.05, 0.0)}


def fuse_seconds(folder, genuine_share, distance):
    random = np.random.default_rng(0)
    paths = [folder / "dev.csv", folder / "test.csv"]
    for path in paths:
        people, genuine = random.integers(300, size=TRIALS), random.random(TRIALS) < genuine_share
        scores = (random.normal(size=(TRIALS, 4)) + distance * genuine[:, None]) * [1, 100, 0.01, 5]
        scores[random.random(scores.shape) < 0.02] = np.nan
        lines = np.column_stack([people, people + ~genuine, scores]).tolist()
        path.write_bytes(encode_csv([["person", "claim", *"abcd"], *lines]))
    start = time.process_time()
    run = CliRunner().invoke(doorward, ["fuse", *map(str, paths), "--out", str(folder / "out")])
    assert run.exit_code == 0, run.output
    return time.process_time() - start


def main():
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            seconds = fuse_seconds(Path(folder), *case)
        print(f"{name}: {seconds:.0f} s of processor time")
        assert seconds < LIMIT_S


if __name__ == "__main__":
    main()
