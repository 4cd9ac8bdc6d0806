import pickle
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.stats import norm

from doorward.capture.files import read_frames
from doorward.errors import DoorwardError
from doorward.face.tracker import FaceTracker
from doorward.lips.digits import sayings
from doorward.lips.mouth import LIP_LANDMARKS
from doorward.reasons import Reason
from tests.doorward.lips.talkers import Talker, enrolled, experts_of, fitted, heard


@pytest.fixture(scope="module", params=["default", "paper"])
def recipe(request):
    return request.param


@pytest.fixture(scope="module")
def templates(recipe):
    return [enrolled(experts_of(recipe), Talker(seed).enrolment(rate_hz=15)) for seed in range(3)]


def test_each_talker_scores_highest_as_themselves_whoever_else_is_enrolled(recipe, templates):
    experts = experts_of(recipe)
    for seed, template in enumerate(templates):
        utterance = heard(experts, Talker(seed).say("4729"))
        scores = experts.score(utterance, experts.gallery(templates))["lips"]
        assert scores.argmax() == seed
        assert scores[seed] > 0
        assert experts.score(utterance, experts.gallery([template]))["lips"] == pytest.approx(scores[seed])


def best_path(features, means, variances, stay):
    """By trying every frame at which the second state could take over."""
    densities = norm.logpdf(features[:, None], means, np.sqrt(variances)).sum(axis=-1) + np.log(stay)
    leaving = np.log((1 - stay) / stay).sum()
    if len(stay) == 1:
        return densities.sum() + leaving
    return leaving + max(densities[:at, 0].sum() + densities[at:, 1].sum() for at in range(1, len(features)))


def test_the_score_is_the_ratio_of_client_to_world(recipe, templates):
    experts, part, client = experts_of(recipe), fitted(recipe).part, templates[0]
    utterance = heard(experts, Talker(0).say("0123456789"))
    ratio, frames = 0.0, 0
    for digit, features in sayings(utterance):
        own = part["digits/state_digits"] == digit
        ratio += best_path(features, *(client[name][own] for name in ("means", "variances", "stay")))
        variances = part["digits/within"] + part["digits/between"]
        ratio -= best_path(features, part["digits/means"][own], variances, part["digits/stay"][own])
        frames += len(features)
    expected = ratio if recipe == "paper" else ratio / frames
    assert experts.score(utterance, experts.gallery([client]))["lips"] == pytest.approx(expected, rel=1e-3)


def test_templates_are_small_and_of_one_shape_even_with_digits_missing(recipe, templates):
    partial = enrolled(experts_of(recipe), [Talker(0).say("1")])
    assert {name: array.shape for name, array in partial.items()} == {
        name: array.shape for name, array in templates[0].items()
    }
    assert all(np.isfinite(array).all() for array in partial.values())
    assert sum(array.nbytes for array in partial.values()) < 12_000


@pytest.mark.parametrize(
    ("times_s", "problem"),
    [
        ([], Reason.NO_FACE),
        ([0, 0.04, 0.08], Reason.LOW_FRAME_RATE),
        ([1.0] * 30, Reason.LOW_FRAME_RATE),
        (np.arange(20) / 8, Reason.LOW_FRAME_RATE),
    ],
)
def test_too_few_frames_are_named_and_never_scored_live_or_enrolled(recipe, templates, times_s, problem):
    experts, recording = experts_of(recipe), Talker(0).say("4729")
    mouths = [replace(mouth, time_s=time_s) for mouth, time_s in zip(recording.mouths, times_s, strict=False)]
    utterance = heard(experts, replace(recording, mouths=mouths))
    assert (utterance.lips.problem, utterance.lips.quality) == (problem, 0)
    assert experts.score(utterance, experts.gallery(templates)) == {}
    assert not experts.liveness(utterance, templates[0]).live
    with pytest.raises(DoorwardError, match="15 frames a second"):
        experts.enrol([utterance])


def test_quality_falls_with_the_frame_rate_the_light_and_the_mouths_size():
    experts, good = experts_of("default"), Talker(0).say("47")
    worse = [
        replace(good, mouths=good.mouths[::2]),
        replace(good, mouths=[replace(mouth, window=mouth.window // 4) for mouth in good.mouths]),
        replace(good, mouths=[replace(mouth, step=0.5 + 0j) for mouth in good.mouths]),
    ]
    for recording in worse:
        assert 0 < heard(experts, recording).lips.quality < 0.7 * heard(experts, good).lips.quality


def test_contours_come_in_the_frames_pixels_and_only_from_fresh_sightings(data, networks):
    stream, tracker = experts_of("default").stream(), FaceTracker(networks)
    for frame in islice(read_frames(data / "grid/sentences/s1-lwie5s.mp4"), 8):
        sighting = tracker.push(frame)
        stream.push(frame, sighting)
        stream.push(replace(frame, time_s=frame.time_s + 0.01), replace(sighting, fresh=False))
        stream.push(replace(frame, time_s=frame.time_s + 0.02), None)
    probe = pickle.loads(pickle.dumps(stream.finish()))
    assert probe.problem is None
    assert probe.features.shape == (8, 25)
    np.testing.assert_allclose(
        probe.contours[-1].reshape(-1, 2), sighting.landmarks[LIP_LANDMARKS], atol=0.01
    )
