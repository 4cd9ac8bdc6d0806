from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorward.lips.liveness import MAX_LAG_S
from doorward.media import DIGITS
from tests.doorward.lips.talkers import Talker, enrolled, experts_of, heard

prompts = st.lists(st.sampled_from(DIGITS), min_size=4, max_size=4)


@pytest.fixture(scope="module")
def experts():
    return experts_of("default")


@pytest.fixture(scope="module")
def template(experts):
    return enrolled(experts, Talker(0).enrolment())


@pytest.fixture(scope="module")
def check(experts, template):
    return lambda recording: experts.liveness(heard(experts, recording), template)


@settings(max_examples=20)
@given(prompts, st.floats(-MAX_LAG_S, MAX_LAG_S), st.floats(15, 30))
def test_any_prompt_is_live_at_any_lag_and_frame_rate(check, prompt, lag_s, rate_hz):
    found = check(Talker(0).say(prompt, lag_s=lag_s, rate_hz=rate_hz))
    assert found.live
    assert found.lag_s == pytest.approx(lag_s, abs=0.04)


@pytest.mark.parametrize("lag_s", [-MAX_LAG_S, MAX_LAG_S])
def test_the_enrolments_camera_may_lag_the_other_way(experts, lag_s):
    talker = Talker(1)
    template = enrolled(experts, talker.enrolment(lag_s=lag_s))
    assert experts.liveness(heard(experts, talker.say("4729", lag_s=-lag_s)), template).live


@pytest.mark.parametrize("lag_s", [-0.45, 0.45])
def test_a_picture_far_out_of_step_is_not_live(check, lag_s):
    assert not check(Talker(0).say("4729", lag_s=lag_s)).live


@settings(max_examples=15)
@given(st.permutations(DIGITS))
def test_other_digits_mimed_in_perfect_time_are_not_live(check, digits):
    assert not check(Talker(0).say(digits[:4], miming=digits[4:8])).live


@pytest.mark.parametrize("vigour", [0, 0.05])
def test_lips_that_hardly_move_are_not_live(check, vigour):
    assert not check(Talker(0).say("4729", vigour=vigour)).live


def test_hiding_the_mouth_for_half_of_the_digits_is_not_live(check):
    recording = Talker(0).say("4729")
    shown = [mouth for mouth in recording.mouths if mouth.time_s < recording.spans_s[1, 1]]
    assert check(recording).live
    assert not check(replace(recording, mouths=shown)).live


def test_oh_stands_for_zero(check):
    assert check(replace(Talker(0).say("4029"), words=("4", "oh", "2", "9"))).live


@pytest.mark.parametrize(
    "damage",
    [
        {"words": (), "spans_s": np.empty((0, 2))},
        {"words": ("4", "7", "2", "please")},
        {"spans_s": np.full((4, 2), np.nan)},
        {"spans_s": np.zeros((4, 2))},
    ],
)
def test_without_digits_and_their_times_nothing_is_live(check, damage):
    assert not check(replace(Talker(0).say("4729"), **damage)).live


def test_nobody_is_live_without_a_template(experts):
    assert not experts.liveness(heard(experts, Talker(0).say("4729")), None).live


def test_enrolling_a_frozen_picture_does_not_make_it_live(experts):
    talker = Talker(0)
    still = talker.mouth(0, 0.5, 0.5, 0.5)

    def frozen(recording):
        return replace(recording, mouths=[replace(still, time_s=each.time_s) for each in recording.mouths])

    template = enrolled(experts, map(frozen, talker.enrolment(rate_hz=15)))
    assert not experts.liveness(heard(experts, frozen(talker.say("4729"))), template).live
