"""`doorward-daemon` with a verifier that reads the visitor off a pixel, and a clock that can be moved.

Everything else is the real daemon. The faults do not depend on how a face is scored, and this way
a test costs milliseconds of scoring and knows what the decision must be.
"""

import itertools
import os
import signal
import sys
import time
from enum import IntEnum
from pathlib import Path

import numpy as np

from doorward.media import SAMPLE_RATE_HZ, Frame, Sound
from doorward.reasons import Reason
from doorward.verify.evidence import Candidate, Evidence

ADA, BOB = "a" * 16, "b" * 16


class Visitor(IntEnum):
    ADA = 1
    BOB = 2
    STRANGER = 3
    SILENT = 4
    REPLAY_OF_ADA = 5
    ADA_SCORED_SLOWLY = 6
    CRASHES_THE_SCORER = 7


def visit(visitor, seconds=0.4):
    loudness = 0.0 if visitor is Visitor.SILENT else 0.3
    frames = [Frame(time_s, np.full((8, 8, 3), visitor, np.uint8)) for time_s in np.arange(0, seconds, 0.04)]
    return [*frames, Sound(0.0, np.full(round(seconds * SAMPLE_RATE_HZ), loudness, np.float32))]


class ScriptedTake:
    def __init__(self):
        self.visitor, self.loud_s = None, 0.0

    def push(self, item):
        if isinstance(item, Frame):
            self.visitor = Visitor(item.rgb[0, 0, 0])
        elif np.abs(item.samples).max() > 0.1:
            self.loud_s += len(item.samples) / SAMPLE_RATE_HZ

    @property
    def speaking_started(self):
        return self.loud_s > 0

    @property
    def answered(self):
        return self.loud_s > 0.2 and self.visitor is not None

    def finish(self):
        return self


class ScriptedVerifier:
    def __init__(self, release):
        if "crash" in release.pack.parts:
            os.kill(os.getpid(), signal.SIGKILL)
        self._people = list(release.templates)

    def start(self, words):
        return ScriptedTake()

    def enrolment_problems(self, takes):
        return [None if take.speaking_started else Reason.NO_SPEECH for take in takes]

    def judge(self, take, claims=()):
        if take.visitor is Visitor.CRASHES_THE_SCORER:
            raise ZeroDivisionError
        if take.visitor is Visitor.ADA_SCORED_SLOWLY:
            time.sleep(3.2)
        who = {Visitor.BOB: BOB, Visitor.STRANGER: None}.get(take.visitor, ADA)
        said = take.visitor is not Visitor.REPLAY_OF_ADA
        rates = sorted((1e-9 if person == who else 0.5, person) for person in self._people)
        candidates = tuple(
            Candidate(person, {"egm": -rate}, {"egm": np.nan}, -rate, rate, rate, rate, said, True)
            for rate, person in rates
        )
        problems = () if take.speaking_started else (Reason.NO_SPEECH,)
        return Evidence(problems, take.visitor is not None, True, {"face": 1.0}, len(rates), candidates)


def die_at_step(last):
    """A kill -9 just before that write, rename or deletion in the release's folder."""
    steps = itertools.count(1)

    def step(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = is_write or event in ("os.rename", "os.remove", "os.truncate")
        if changes and (event == "os.truncate" or "/release/" in str(arguments[0])) and next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(step)


if __name__ == "__main__":
    from doorward.door import releases, self_test

    releases.build_verifier = ScriptedVerifier
    self_test.PROGRAM = (sys.executable, "-m", "tests.faults.scripted")
    if sys.argv[1] != "run":
        sys.exit(self_test.main())

    from doorward.cli import main
    from doorward.door import attempt

    die_at_step(int(os.environ.get("DIE_AT_STEP", "0")))
    if os.environ["PATIENT"]:
        attempt.GRANT_LIFE_S = attempt.EVIDENCE_LIFE_S = 30
    true_time, offset = time.time, Path(os.environ["CLOCK_OFFSET_FILE"])
    time.time = lambda: true_time() + float(offset.read_text())
    main(prog_name="doorward-daemon")
