"""The papers' formulas, against values worked by hand and against other implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from doorward.errors import DoorwardError
from doorward_trainer.fusion import svm
from doorward_trainer.fusion.bayes import BayesFusion, bayes_threshold, beta_by_moments
from doorward_trainer.fusion.fisher import fisher_direction
from doorward_trainer.fusion.mapping import SigmoidMapping, dichotomic_search
from doorward_trainer.fusion.thinning import thin
from doorward_trainer.fusion.weighted_sum import WeightedSumFusion


def trials(distances, count=4000):
    genuine = np.arange(count) % 2 == 0
    noise = np.random.default_rng(0).normal(size=(count, len(distances)))
    return noise + np.outer(genuine, distances), genuine


@given(st.floats(0, 1))
def test_dichotomic_search_finds_the_minimum_of_a_convex_cost(best):
    assert dichotomic_search(lambda x: max(x - best, 9 * (best - x)), 0, 1) == pytest.approx(best, abs=1e-4)


def test_mapping_puts_the_best_threshold_at_a_half_despite_a_wild_score():
    scores, genuine = trials([4])
    scores[1] = -1e12
    mapping = SigmoidMapping.fit(scores, genuine)
    assert mapping.thresholds[0] == pytest.approx(2, abs=0.25)
    low, middle, high, absent = mapping(np.array([[0], mapping.thresholds, [4], [np.nan]]))[:, 0]
    assert (middle, absent) == (0.5, 0.5)
    assert (low, high) == pytest.approx((0.2, 0.8), abs=0.05)


def test_weighted_sum_finds_the_best_weight():
    fusion = WeightedSumFusion().fit(*trials([3, 1], 40_000))
    first, second = fusion.weights_ * fusion.mapping_.slopes
    assert fusion.weights_.sum() == pytest.approx(1)
    assert first / second == pytest.approx(3, rel=0.25)


def test_beta_by_moments():
    assert beta_by_moments(np.array([0.2, 0.6])) == pytest.approx((2, 3))  # mean 0.4, variance 0.04


def test_bayes_is_the_product_of_beta_ratios_with_priors_and_costs():
    scores, genuine = trials([2, 1])
    fusion = BayesFusion(prior=0.2, costs=((0, 1), (10, 0))).fit(scores, genuine)
    impostor, client = (
        stats.beta(*shape).pdf(fusion.mapping_(scores)).prod(axis=1) for shape in fusion.shapes_
    )
    np.testing.assert_allclose(np.exp(fusion.decision_function(scores)), client / impostor / 40)
    np.testing.assert_allclose(
        fusion.predict_proba(scores)[:, 1], 0.2 * client / (0.2 * client + 0.8 * impostor)
    )


def test_bayes_threshold():
    assert bayes_threshold(0.5, ((0, 1), (1, 0))) == 1
    with pytest.raises(DoorwardError, match="prior"):
        bayes_threshold(1, ((0, 1), (1, 0)))


def test_fisher_agrees_with_scikit_learn():
    scores, genuine = trials([2, 1, 0.5])
    scores[:, 1] += scores[:, 0]
    expected = LinearDiscriminantAnalysis().fit(scores, genuine).coef_[0]
    np.testing.assert_allclose(
        fisher_direction(scores[genuine], scores[~genuine]), expected / np.linalg.norm(expected)
    )


@pytest.mark.parametrize(
    ("fusion", "chosen"), [(svm.PolynomialSvmFusion((1, 2)), 2), (svm.GaussianSvmFusion((1e-6, 9, 1e5)), 9)]
)
def test_the_kernel_is_chosen_on_held_out_trials(fusion, chosen):
    scores, _ = trials([0, 0], 400)
    assert fusion.fit(scores, np.hypot(*scores.T) < 1).parameter_ == chosen
    assert fusion.machine_.C == 1000
    by_libsvm = fusion.machine_.decision_function(fusion.mapping_(scores))
    np.testing.assert_allclose(fusion.decision_function(scores), by_libsvm, atol=1e-6)


def test_overlapping_classes_lower_the_penalty_until_the_svm_converges(monkeypatch):
    monkeypatch.setattr(svm, "MAX_ITERATIONS", 5000)
    machine = svm.PolynomialSvmFusion((2,)).fit(*trials([0.5, 0.5])).machine_
    assert machine.fit_status_ == 0
    assert machine.C < 1000


def test_thinning_keeps_the_hardest_trials_and_the_distribution():
    scores, genuine = trials([3])
    chosen, weights = thin(scores, genuine, 100)
    impostors = ~genuine[chosen]
    assert np.unique(chosen).size == 200
    assert set(np.sort(scores[~genuine, 0])[-50:]) <= set(scores[chosen, 0])
    assert weights[impostors].sum() == pytest.approx(100)
    mean = np.average(scores[chosen[impostors], 0], weights=weights[impostors])
    assert mean == pytest.approx(scores[~genuine].mean(), abs=0.01)
