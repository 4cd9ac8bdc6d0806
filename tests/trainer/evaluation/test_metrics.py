import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn.metrics import roc_curve

from doorward_trainer.evaluation.metrics import (
    det_points,
    eer,
    eer_threshold,
    error_rates,
    identification_rate,
    intervals,
)

NAN = np.nan
tied_scores = st.lists(st.integers(-5, 5), min_size=1, max_size=20).map(
    lambda values: np.array(values, float)
)


def test_a_tie_is_accepted_and_a_missing_score_is_rejected():
    assert error_rates(np.array([1, 2, 3, NAN]), np.array([0, 2, NAN, NAN, 1]), 2) == (0.2, 0.5)


@given(tied_scores, tied_scores)
def test_eer_agrees_with_scikit_learns_curve(genuine, impostor):
    fa, accepted, _ = roc_curve([1] * len(genuine) + [0] * len(impostor), [*genuine, *impostor])
    assert eer(genuine, impostor) == pytest.approx(np.interp(0, fa + accepted - 1, fa))


@given(tied_scores, tied_scores)
def test_each_det_point_is_the_rates_at_its_threshold(genuine, impostor):
    genuine = np.append(genuine, NAN)
    for threshold, fa, fr in zip(*det_points(genuine, impostor), strict=True):
        assert error_rates(genuine, impostor, threshold) == pytest.approx((fa, fr))


def test_gaussian_scores_have_the_known_eer_and_threshold():
    genuine, impostor = np.random.default_rng(0).normal([[2], [0]], size=(2, 50_000))
    assert eer(genuine, impostor) == pytest.approx(ndtr(-1), abs=0.004)
    assert eer_threshold(genuine, impostor) == pytest.approx(1, abs=0.02)


def test_separable_scores_put_the_threshold_midway():
    assert eer(np.array([4.0, 5]), np.array([1.0, 2])) == 0
    assert eer_threshold(np.array([4.0, 5]), np.array([1.0, 2])) == 3


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [
        ([5, 6, 7, NAN], [0, 1, 2, 3], 0.25),
        ([5, NAN], [0, NAN, NAN, NAN], 0.5),
        ([NAN], [NAN], 1),
        ([], [1], NAN),
    ],
)
def test_missing_genuine_scores_raise_the_eer(genuine, impostor, expected):
    np.testing.assert_equal(eer(np.array(genuine, float), np.array(impostor, float)), expected)


def test_identification_counts_only_contested_attempts_of_enrolled_people():
    attempts = ["won", "won", "tie", "tie", "blank", "blank", "stranger", "stranger", "alone", "only", "only"]
    genuine = np.array([1, 0, 1, 0, 1, 0, 0, 0, 1, 1, 0], bool)
    scores = np.array([2, 1, 3, 3, NAN, NAN, 9, 8, 0, -5, NAN])
    assert identification_rate(attempts, genuine, scores) == 0.5


def test_intervals_are_wider_when_one_person_makes_all_the_errors():
    people, genuine = np.repeat(np.arange(20), 40), np.arange(800) % 2 == 0
    failures = {"clustered": people == 0, "spread": np.arange(800) % 40 == 0}
    found = {
        name: intervals(people, genuine, np.where(failed & genuine, NAN, genuine))
        for name, failed in failures.items()
    }
    np.testing.assert_allclose(found["spread"], [0.05, 0.05])
    np.testing.assert_allclose(found["clustered"], [0, 0.15], atol=0.01)


def test_one_genuine_person_gives_no_interval():
    assert np.isnan(intervals(list("aabc"), np.array([1, 1, 0, 0], bool), np.array([2.0, 3, 0, 1]))).all()
