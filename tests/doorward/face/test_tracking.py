"""One face must hold for a whole attempt, and each way of failing has its own reason."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorward.face.tracker import MAX_RATE_HZ, FaceTracker
from doorward.formats.pack import Pack
from doorward.media import Frame
from doorward.reasons import Reason
from doorward.verify.verifier import Verifier
from doorward_trainer.demo.cast import ADA, BO, STRANGER
from tests.doorward.face.scenes import EMPTY, observe, photographed, scene, video

CLEAR = scene(ADA)
SOFT = cv2.GaussianBlur(CLEAR, (0, 0), 7)
PAIR = scene(BO, (480, 220), 0.8, behind=scene(ADA, (160, 220), 0.8))
GRAIN = np.random.default_rng(0).normal(0, 14, (*EMPTY.shape[:2], 1))
NOSE_TIP = 1


def test_the_landmarks_follow_a_face_that_moves_turns_and_comes_closer(networks):
    tracker, offsets = FaceTracker(networks), []
    for step in range(20):
        at, scale, degrees = (200 + 12 * step, 200 + 2 * step), 0.7 + 0.02 * step, 1.5 * step
        sighting = tracker.push(Frame(step / 25, scene(ADA, at, scale, degrees)))
        assert not sighting.crowded
        assert np.degrees(sighting.box.roll) == pytest.approx(-degrees, abs=3)
        nose = (sighting.landmarks[NOSE_TIP] - at) @ [1, 1j]
        offsets.append(nose / scale * np.exp(1j * np.radians(degrees)))
    assert np.abs(offsets - np.mean(offsets)).max() < 6  # 3% of the face


@pytest.mark.parametrize("rate_hz", [15, 25, 30, 60])
def test_a_fast_camera_costs_no_more_than_the_top_rate(networks, rate_hz):
    tracker = FaceTracker(networks)
    fresh = sum(tracker.push(frame).fresh for frame in video((CLEAR, 2), rate_hz=rate_hz))
    assert fresh == pytest.approx(2 * min(rate_hz, MAX_RATE_HZ), abs=1)


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([(CLEAR, 2)], id="steady"),
        pytest.param([(EMPTY, 1), (CLEAR, 2)], id="steps-into-view"),
        pytest.param([(CLEAR, 1), (EMPTY, 0.3), (CLEAR, 1)], id="briefly-hidden"),
        pytest.param([(CLEAR, 1), (SOFT, 0.5), (CLEAR, 1)], id="briefly-blurred"),
        pytest.param([(CLEAR, 1), (scene(ADA, (400, 250), 0.7, 15), 1)], id="steps-back"),
        pytest.param([(scene(BO, (570, 100), 0.35, behind=CLEAR), 2)], id="passer-by"),
        pytest.param([(CLEAR // 4, 2)], id="dim"),
    ],
)
def test_one_face_holds(experts, parts):
    probe = observe(experts, video(*parts))
    assert probe.problem is None
    assert 0 < probe.quality <= 1
    assert probe.graph is not None
    assert probe.embedding.shape == (128,)


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        pytest.param([(EMPTY, 2)], Reason.NO_FACE, id="nobody"),
        pytest.param([(PAIR, 1)], Reason.SEVERAL_FACES, id="two"),
        pytest.param([(scene(ADA, (160, 220), 0.8), 1), (PAIR, 1)], Reason.SEVERAL_FACES, id="joined"),
        pytest.param([(CLEAR, 1), (scene(STRANGER), 1)], Reason.FACE_LOST, id="swapped"),
        pytest.param([(scene(BO), 2), (CLEAR, 0.1)], Reason.FACE_LOST, id="swapped-at-the-end"),
        pytest.param([(CLEAR, 2), (EMPTY, 1.2), (CLEAR, 2)], Reason.FACE_LOST, id="away-and-back"),
        pytest.param([(CLEAR, 2), (EMPTY, 1.2)], Reason.FACE_LOST, id="leaves"),
        pytest.param([(CLEAR // 12, 1)], Reason.TOO_DARK, id="dark"),
        pytest.param([((CLEAR * 2.2).clip(0, 255).astype(np.uint8), 1)], Reason.TOO_BRIGHT, id="burnt"),
        pytest.param([(EMPTY * 0, 1)], Reason.TOO_DARK, id="black"),
        pytest.param([((CLEAR / 5 + 50 + GRAIN).clip(0).astype(np.uint8), 1)], Reason.TOO_DARK, id="grainy"),
        pytest.param([(SOFT, 1)], Reason.BLURRED, id="blurred"),
        pytest.param([(SOFT, 2), (CLEAR, 0.5)], Reason.BLURRED, id="sharp-only-at-the-end"),
        pytest.param([(scene(ADA, scale=0.22), 1)], Reason.FACE_TOO_SMALL, id="small"),
    ],
)
def test_each_failure_has_its_reason_and_no_scores(experts, parts, reason):
    probe = observe(experts, video(*parts))
    assert probe.problem is reason
    assert experts.score(probe, experts.gallery([experts.enrol([photographed(experts, CLEAR)])])) == {}


@pytest.mark.parametrize(("rate_hz", "problems"), [(5, (Reason.LOW_FRAME_RATE,)), (15, ())])
def test_too_few_frames_are_named(networks, rate_hz, problems):
    verifier = Verifier(Pack.shipped("default"), networks, {})
    assert verifier.observe(video((CLEAR, 2), rate_hz=rate_hz), ()).problems == problems


def test_enrolment_asks_for_more_than_the_door(experts):
    far = photographed(experts, scene(ADA, scale=0.3))
    assert far.problem is None
    assert experts.enrolment_problem(far) is Reason.FACE_TOO_SMALL
    assert experts.enrolment_problem(photographed(experts, CLEAR)) is None
    assert experts.enrolment_problem(photographed(experts, PAIR)) is Reason.SEVERAL_FACES


def test_every_flaw_lowers_the_quality(experts):
    flawed = (
        CLEAR // 5,
        cv2.convertScaleAbs(CLEAR, alpha=1.6),
        cv2.GaussianBlur(CLEAR, (0, 0), 3),
        scene(ADA, scale=0.35),
    )
    assert all(
        0 < photographed(experts, rgb).quality < photographed(experts, CLEAR).quality for rgb in flawed
    )


@settings(max_examples=15)
@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 99))
def test_noise_of_any_shape_is_no_face(experts, height, width, seed):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    assert photographed(experts, noise).problem is Reason.NO_FACE
