"""The minimum-cost Bayesian classifier with Beta densities (Ben-Yacoub IV-B)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, expit, log_expit

from doorward.arrays import Bools, Floats
from doorward.errors import DoorwardError
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import SigmoidMapping

Costs = tuple[tuple[float, float], tuple[float, float]]


def beta_by_moments(values: Floats) -> tuple[float, float]:
    """Alpha and beta from the mean and variance of values in [0, 1]: equations 19 and 20, solved."""
    mean = float(np.clip(values.mean(), 1e-6, 1 - 1e-6))
    limit = mean * (1 - mean)  # a Beta's variance lies strictly between zero and this
    total = limit / float(np.clip(values.var(), 1e-4 * limit, 0.999 * limit)) - 1
    return mean * total, (1 - mean) * total


def bayes_threshold(prior: float, costs: Costs) -> float:
    """The likelihood ratio above which accepting has the lower risk: equations 14 to 17."""
    (true_reject, false_reject), (false_accept, true_accept) = costs
    if not (0 < prior < 1 and false_accept > true_reject and false_reject > true_accept):
        raise DoorwardError(
            "The prior must lie between 0 and 1, and errors must cost more than right decisions."
        )
    return (1 - prior) / prior * (false_accept - true_reject) / (false_reject - true_accept)


class BayesFusion(Fusion):
    """`prior` is the share of genuine claims. `costs[decision][truth]` has 1 for accept and for genuine."""

    def __init__(self, prior: float = 0.5, costs: Costs = ((0.0, 1.0), (1.0, 0.0))) -> None:
        self.prior = prior
        self.costs = costs

    def _fit(self, scores: Floats, genuine: Bools) -> None:
        self.log_threshold_ = float(np.log(bayes_threshold(self.prior, self.costs)))
        self.mapping_ = SigmoidMapping.fit(scores, genuine)
        mapped, present = self.mapping_(scores), ~np.isnan(scores)
        shapes = np.ones((2, 2, scores.shape[1]))  # (impostor or genuine, alpha or beta, experts)
        for expert in np.flatnonzero(self.mapping_.slopes):
            for truth in (0, 1):
                shapes[truth, :, expert] = beta_by_moments(
                    mapped[present[:, expert] & (genuine == truth), expert]
                )
        self.shapes_ = shapes
        self.exponents_ = shapes[1] - shapes[0]  # of x and of 1 - x in the ratio of the two densities
        self.constants_ = betaln(*shapes[0]) - betaln(*shapes[1])

    def log_likelihood_ratio(self, scores: Floats) -> Floats:
        """Equations 12 and 18. The experts are taken as independent, so an absent one just drops out."""
        logits = self.mapping_.logits(scores)
        terms = self.exponents_[0] * log_expit(logits) + self.exponents_[1] * log_expit(-logits)
        return np.asarray(np.nansum(terms + self.constants_, axis=1))

    def predict_proba(self, scores: ArrayLike) -> Floats:
        """(trials, 2): the posterior of an impostor and of a genuine claim, by equations 9 to 13."""
        odds = self.log_likelihood_ratio(self._checked(scores)) + np.log(self.prior / (1 - self.prior))
        return np.column_stack([expit(-odds), expit(odds)])

    def _fuse(self, scores: Floats) -> Floats:
        return self.log_likelihood_ratio(scores) - self.log_threshold_

    def graph(self, scores: Tensor) -> Tensor:
        logits = self.mapping_.logits_graph(scores).filled(0.0)
        # The log of the sigmoid, in a form that does not overflow.
        log_x = logits.apply("Min", 0.0) - (logits.apply("Abs").apply("Neg").apply("Exp") + 1.0).apply("Log")
        terms: Tensor = log_x * self.exponents_[0] + (log_x - logits) * self.exponents_[1] + self.constants_
        return (terms * scores.present()) @ np.ones(self.n_features_in_) - self.log_threshold_
