"""GRID's talker s1 at the real daemon, behind a real Mosquitto."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import fftconvolve

from doorward.capture.files import read_sound
from doorward.capture.files import replay as replay_files
from doorward.media import SAMPLE_RATE_HZ
from doorward.reasons import Reason
from doorward_trainer.demo.porch import running_door
from doorward_trainer.manifest import read_manifest
from tests.end_to_end.grid_visitor import GridTalker

MISMATCHES = {Reason.NO_MATCH, Reason.FACE_MISMATCH, Reason.VOICE_MISMATCH}


def doorward(site, *arguments):
    command = [
        sys.executable,
        "-c",
        "from doorward_trainer.cli import main; main()",
        *arguments,
        "--site",
        site,
    ]
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def enrolment(data):
    return [row for row in read_manifest(data / "grid.csv") if row.role == "enrol"]


def test_the_visitors_digits_are_not_the_enrolments_own(data, enrolment):
    enrolled = np.concatenate([read_sound(row.voice).samples for row in enrolment]).astype(float)
    energy = np.concatenate([[0], np.cumsum(enrolled**2)])

    def likeness(samples):
        """The highest normalised correlation with any stretch of the enrolment."""
        energies = energy[len(samples) :] - energy[: -len(samples)]
        return np.max(
            fftconvolve(enrolled, samples[::-1], "valid") / np.sqrt(energies * (samples @ samples) + 1e-9)
        )

    sayings = [
        read_sound(clip).samples[round(start_s * SAMPLE_RATE_HZ) : round(end_s * SAMPLE_RATE_HZ)]
        for cuts in GridTalker(data, "s1").digits.values()
        for clip, start_s, end_s in cuts
    ]
    assert likeness(enrolled[8_000:12_000]) > 0.99
    assert max(map(likeness, sayings)) < 0.9


def admitted(porch, talker):
    """Try until the door opens, as a person would. Return that visit and its recording."""
    recordings = []

    def recorded(prompt):
        recordings.append(talker(prompt))
        return recordings[-1]

    reasons = []
    for _ in range(5):
        visit = porch.visit(recorded)
        if visit.opened:
            return visit, recordings[-1]
        reasons.append(visit.decision["reason"])
    pytest.fail(f"s1 was refused five times: {reasons}")


def test_the_lock_opens_for_s1_alone_and_only_until_he_is_forgotten(
    data, enrolment, networks, broker, tmp_path
):
    site, s1 = tmp_path / "site", GridTalker(data, "s1")
    doorward(site, "init", "--no-embedding")
    videos = [word for row in enrolment for word in ("--video", row.face, " ".join(row.words))]
    doorward(site, "enrol", "GRID s1", "--consent", *videos)

    with running_door(site, broker.port) as porch:
        visit, recording = admitted(porch, s1)
        s1_id = visit.decision["person"]

        replay = porch.visit(lambda _: recording)
        assert not replay.opened
        assert replay.decision["reason"] in {Reason.WRONG_DIGITS, *MISMATCHES}
        assert replay.decision["said_prompt"] is False

        # No other talker said all ten digits, so the refusal must rest on who they are.
        others = [row for row in read_manifest(data / "grid.csv") if row.person != "s1"]
        for row, claim in ((others[0], None), (others[-1], s1_id)):
            stranger = porch.visit(lambda _, row=row: replay_files(row.face, row.voice), claim)
            assert not stranger.opened
            assert stranger.decision["reason"] in MISMATCHES
            assert stranger.decision["person"] is None

        admitted(porch, s1)
        doorward(site, "forget", "GRID s1", "--yes")
        assert porch.visit(s1).decision["reason"] == Reason.NOT_ENROLLED
    assert porch.unlocks == 2
