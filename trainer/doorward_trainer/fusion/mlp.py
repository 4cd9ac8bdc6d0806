"""The multilayer perceptron (Ben-Yacoub IV-E)."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from doorward.arrays import Bools, Floats
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import NEUTRAL, SigmoidMapping
from doorward_trainer.fusion.thinning import thin

MAX_TRIALS_OF_A_KIND = 4000
WEIGHT_DECAY = 0.1


class MlpFusion(Fusion):
    """Its score is the output unit's input, because the output itself rounds to 0 or 1 for clear cases."""

    def __init__(self, hidden_units: int = 10) -> None:
        self.hidden_units = hidden_units

    def _fit(self, scores: Floats, genuine: Bools) -> None:
        self.mapping_ = SigmoidMapping.fit(scores, genuine)
        points = self.mapping_(scores) - NEUTRAL
        chosen, weights = thin(points, genuine, MAX_TRIALS_OF_A_KIND)
        self.network_ = MLPClassifier(
            (self.hidden_units,), activation="tanh", solver="lbfgs", alpha=WEIGHT_DECAY, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is fine
            self.network_.fit(points[chosen], genuine[chosen], sample_weight=weights)

    def _fuse(self, scores: Floats) -> Floats:
        weights, biases = self.network_.coefs_, self.network_.intercepts_
        hidden = np.tanh((self.mapping_(scores) - NEUTRAL) @ weights[0] + biases[0])
        return np.asarray(hidden @ weights[1][:, 0] + biases[1])

    def graph(self, scores: Tensor) -> Tensor:
        weights, biases = self.network_.coefs_, self.network_.intercepts_
        hidden = ((self.mapping_.graph(scores) - NEUTRAL) @ weights[0] + biases[0]).apply("Tanh")
        output: Tensor = hidden @ weights[1][:, 0] + biases[1]
        return output
