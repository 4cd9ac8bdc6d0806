"""A measured figure beside its target, and the clocks that measure it."""

import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    target: float | None = None  # the most that is allowed, or for a speed-up the least
    detail: str = ""

    @classmethod
    def speed_up(cls, what, ours_ms, theirs_ms, target):
        return cls(
            what, theirs_ms / ours_ms, "x", target, f"{rounded(ours_ms)} ms against {rounded(theirs_ms)} ms"
        )

    @property
    def met(self):
        return self.value >= self.target if self.unit == "x" else self.value <= self.target

    def cells(self):
        unit = self.unit if self.unit in "x%" else f" {self.unit}"
        measured = f"{rounded(self.value)}{unit}" + (f" ({self.detail})" if self.detail else "")
        if self.target is None:
            return [self.what, measured, "", ""]
        return [self.what, measured, f"{self.target:g}{unit}", "met" if self.met else "**missed**"]


def rounded(value):
    return f"{value:,.{0 if value >= 20 else 1 if value >= 1 else 2}f}"


def processor_ms(job, *arguments):
    start_s = time.process_time()
    job(*arguments)
    return 1000 * (time.process_time() - start_s)


def best_ms(job, *arguments, repeats=3):
    """Other programs can only add to a time, so the least is the nearest to the truth."""
    return min(processor_ms(job, *arguments) for _ in range(repeats))


def wall_s(job, *arguments, repeats=1):
    """The median."""
    times_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        job(*arguments)
        times_s.append(time.perf_counter() - start_s)
    return median(times_s)


def children_s(job, *arguments):
    """The processor time of the programs that `job` runs, with all their workers."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    job(*arguments)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run(program, *arguments, fails=False):
    """Run one of this environment's programs, and return what it printed."""
    command = [Path(sys.executable).parent / program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr
