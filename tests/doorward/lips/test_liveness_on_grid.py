from dataclasses import replace

import numpy as np
import pytest

from doorward.lips.liveness import MAX_LAG_S
from doorward.media import DIGITS
from tests import grid_lips as grid
from tests.doorward.lips.talkers import enrolled, experts_of, heard

PROMPTS = ("4729", "1358", "6042")


@pytest.fixture(scope="module")
def sentences(data):
    return grid.sentences_by_digit(data)


@pytest.fixture(scope="module")
def check(networks, sentences):
    experts, rng = experts_of("default"), np.random.default_rng(0)
    takes = [[sentences[digit][take] for digit in rng.permutation(DIGITS)] for take in range(3)]
    spliced = [grid.splice([each.digit(networks, each.digit_frames()) for each in take]) for take in takes]
    template = enrolled(experts, spliced)
    return lambda recording: experts.liveness(heard(experts, recording), template)


@pytest.fixture(scope="module")
def attempts(networks, sentences):
    """In another light than the enrolment."""
    rng, unheard = np.random.default_rng(0), {digit: sentences[digit][3] for digit in DIGITS}
    pieces = {
        digit: sentence.digit(networks, grid.in_side_light(sentence.digit_frames(), rng))
        for digit, sentence in unheard.items()
    }
    return [grid.splice([pieces[digit] for digit in prompt]) for prompt in PROMPTS]


def test_the_talker_is_live(check, attempts):
    for attempt, lag_s in zip(attempts, (-MAX_LAG_S, 0, MAX_LAG_S), strict=True):
        assert check(grid.lagged(attempt, lag_s)).live


def test_the_talker_is_not_live_when_dubbed(check, attempts):
    for index, attempt in enumerate(attempts):
        assert not check(grid.dubbed(attempt, attempts[index - 1])).live
        assert not check(grid.dubbed_in_time(attempt, attempts[index - 1])).live


@pytest.mark.parametrize("kind", grid.PHOTO_ATTACKS)
def test_the_talker_is_not_live_in_a_photo(check, attempts, networks, sentences, kind):
    photo, rng = sentences["5"][0].digit_frames()[4].rgb, np.random.default_rng(0)
    mouths = grid.photo_video(networks, photo, kind, attempts[0].spans_s, rng)
    found = check(replace(attempts[0], mouths=mouths))
    assert len(mouths) > 20
    assert not found.live
