"""Jourlin's normalisation (4.1): a sigmoid into [0, 1] that puts each expert's own threshold at 0.5."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from doorward.arrays import Bools, Floats
from doorward_trainer.evaluation.metrics import error_rates
from doorward_trainer.fusion.graph import Tensor

HALVINGS = 16
NEUTRAL = 0.5  # stands in for an absent expert, since it speaks neither for the claim nor against it


def dichotomic_search(cost: Callable[[float], float], low: float, high: float) -> float:
    """Minimise a convex cost by keeping, again and again, the half of the interval around its best point."""
    best, step = (low + high) / 2, (high - low) / 4
    for _ in range(HALVINGS):
        # Error counts have flat stretches. The centre comes first, so that a tie does not move it.
        best = min((best, best - step, best + step), key=cost)
        step /= 2
    return best


def total_error(scores: Floats, genuine: Bools, threshold: float) -> float:
    """FA + FR, which both of Jourlin's searches minimise."""
    return sum(error_rates(scores[genuine], scores[~genuine], threshold))


@dataclass(frozen=True)
class SigmoidMapping:
    thresholds: Floats  # (experts,) in each expert's own units
    slopes: Floats  # (experts,) per unit; 0 for an expert from whose scores nothing could be learnt

    @classmethod
    def fit(cls, scores: Floats, genuine: Bools) -> "SigmoidMapping":
        thresholds, slopes = np.array([_fit_expert(column, genuine) for column in scores.T]).T
        return cls(thresholds, slopes)

    def logits(self, scores: Floats) -> Floats:
        """(trials, experts) on a common scale, before the sigmoid. An absent expert stays NaN."""
        return (scores - self.thresholds) * self.slopes

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(expit(np.nan_to_num(self.logits(scores))))

    def logits_graph(self, scores: Tensor) -> Tensor:
        return (scores - self.thresholds) * self.slopes

    def graph(self, scores: Tensor) -> Tensor:
        return self.logits_graph(scores).filled(0.0).apply("Sigmoid")


def _fit_expert(scores: Floats, genuine: Bools) -> tuple[float, float]:
    present = ~np.isnan(scores)
    scores, genuine = scores[present], genuine[present]
    if genuine.all() or not genuine.any():
        return 0.0, 0.0
    # Quantiles, so that a few wild scores do not flatten the sigmoid for all the others.
    quantiles = np.array([np.quantile(scores[kind], [0.16, 0.5, 0.84]) for kind in (~genuine, genuine)])
    low, high = quantiles.min(), quantiles.max()
    threshold = dichotomic_search(lambda value: total_error(scores, genuine, value), low, high)
    # The bulk of both classes spans four units, where the sigmoid still tells scores apart.
    span = float((high - low) or np.ptp(scores))
    return threshold, 4 / span if span else 0.0
