"""The weighted sum of mapped scores (Jourlin 4.4)."""

import numpy as np

from doorward.arrays import Bools, Floats
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import NEUTRAL, SigmoidMapping, dichotomic_search, total_error


def best_weight(first: Floats, second: Floats, genuine: Bools) -> float:
    """The weight of `first` that makes the fewest errors at the common threshold; `second` gets the rest."""
    return dichotomic_search(
        lambda weight: total_error(weight * first + (1 - weight) * second, genuine, NEUTRAL), 0.0, 1.0
    )


class WeightedSumFusion(Fusion):
    """The paper has two experts. More join one at a time, best first, each weighed against the sum so far."""

    def _fit(self, scores: Floats, genuine: Bools) -> None:
        self.mapping_ = SigmoidMapping.fit(scores, genuine)
        mapped = self.mapping_(scores)
        best, *others = np.argsort(
            [total_error(column, genuine, NEUTRAL) for column in mapped.T], kind="stable"
        )
        alone = np.eye(scores.shape[1])
        self.weights_: Floats = alone[best]
        for expert in others:
            weight = best_weight(mapped @ self.weights_, mapped[:, expert], genuine)
            self.weights_ = weight * self.weights_ + (1 - weight) * alone[expert]

    def _fuse(self, scores: Floats) -> Floats:
        return self.mapping_(scores) @ self.weights_ - NEUTRAL

    def graph(self, scores: Tensor) -> Tensor:
        return self.mapping_.graph(scores) @ self.weights_ - NEUTRAL
