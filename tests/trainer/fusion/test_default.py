from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.errors import DoorwardError
from doorward_trainer.fusion import DefaultFusion


def log_ratios(distances, correlation=0.0, count=20_000, seed=0):
    """Exact log-likelihood ratios of Gaussian experts, of which the first two are correlated."""
    distances, genuine = np.array(distances), np.arange(count) % 4 == 0
    noise = np.random.default_rng(seed).normal(size=(count, len(distances)))
    noise[:, 1] = correlation * noise[:, 0] + np.sqrt(1 - correlation**2) * noise[:, 1]
    return distances * (noise + np.outer(genuine - 0.5, distances)), genuine


@pytest.fixture(scope="module")
def door():
    return DefaultFusion().fit(*log_ratios([3, 3, 2, 1], correlation=0.8))


def test_correlated_experts_share_their_weight_only_when_both_are_present(door):
    np.testing.assert_allclose(door.weights_[0b1111], [1 / 1.8, 1 / 1.8, 1, 1], atol=0.12)
    np.testing.assert_allclose(door.weights_[0b0101], [1, 0, 1, 0], atol=0.08)


@given(st.lists(st.floats(-50, 50) | st.just(np.nan), min_size=4, max_size=4), st.integers(0, 3))
def test_a_higher_score_never_lowers_the_result(door, row, expert):
    before, after = door.decision_function([row, row + np.eye(4)[expert]])
    assert not after < before


def test_withholding_experts_helps_neither_strangers_nor_residents(door):
    scores, genuine = log_ratios([3, 3, 2, 1], correlation=0.8, seed=1)
    with_all = door.decision_function(scores[genuine]).mean()
    for present in list(product([1, np.nan], repeat=4))[1:-1]:
        fused = door.decision_function(scores * present)
        assert fused[genuine].mean() < with_all
        assert (fused[~genuine] > np.log(100)).mean() < 1 / 100  # as any true likelihood ratio guarantees


def test_an_expert_that_misleads_gets_no_negative_weight():
    scores, genuine = log_ratios([3, 1, 1], correlation=0.9)
    fusion = DefaultFusion().fit(scores * [1, 1, -1], genuine)
    assert fusion.weights_.min() == 0
    assert list(fusion.weights_[0b111, 1:]) == [0, 0]


@pytest.mark.parametrize("clip", [np.inf, 20])
def test_a_perfect_face_does_not_drown_the_voice(clip):
    scores, genuine = log_ratios([14, 3], count=2000)
    face, voice = DefaultFusion().fit(scores.clip(-clip, clip), genuine).weights_[0b11]
    assert voice == pytest.approx(1, abs=0.25)
    assert 0.2 < face < 2


def test_a_cap_holds_in_every_subset():
    weights = DefaultFusion(max_weights={2: 0.3}).fit(*log_ratios([2, 2, 3])).weights_
    np.testing.assert_allclose(weights[0b100:, 2], 0.3)


def test_experts_that_never_met_are_taken_as_independent():
    scores, genuine = log_ratios([3, 2])
    scores[:10_000, 0] = scores[10_000:, 1] = np.nan
    np.testing.assert_allclose(DefaultFusion().fit(scores, genuine).weights_[0b11], 1, atol=0.1)


def test_contributions_explain_the_score(door):
    row = [[4.0, np.nan, -2.0, 0.5]]
    parts = door.contributions(row)[0]
    np.testing.assert_allclose(parts, [4, 0, -2, 0.5], atol=0.3)
    assert parts.sum() + door.biases_[0b1101] == pytest.approx(door.decision_function(row)[0])


def test_many_experts():
    fusion = DefaultFusion().fit(*log_ratios([2] * 10, count=2000))
    np.testing.assert_allclose(fusion.weights_[0b1000000001, [0, 9]], 1, atol=0.2)
    with pytest.raises(DoorwardError, match="At most 16"):
        DefaultFusion().fit(*log_ratios([2] * 17, count=20))
