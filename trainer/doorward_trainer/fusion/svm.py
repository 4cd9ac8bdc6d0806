"""Support vector machines with polynomial and Gaussian kernels (Ben-Yacoub IV-A, equation 8)."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from doorward.arrays import Bools, Floats
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import SigmoidMapping
from doorward_trainer.fusion.thinning import thin

PENALTY = 1000.0  # the paper's C
MAX_TRIALS_OF_A_KIND = 1000
MAX_HELD_OUT_OF_A_KIND = 5000
MAX_ITERATIONS = 200_000


class SvmFusion(Fusion):
    """The kernel's parameter is the candidate with the lowest EER on a third of the trials (V-C)."""

    candidates: Sequence[float]

    def _fit(self, scores: Floats, genuine: Bools) -> None:
        self.mapping_ = SigmoidMapping.fit(scores, genuine)
        points = self.mapping_(scores)
        random = np.random.default_rng(0)
        held_out = [
            random.permutation(kind)[: min(-(-kind.size // 3), MAX_HELD_OUT_OF_A_KIND)]
            for kind in (np.flatnonzero(genuine), np.flatnonzero(~genuine))
        ]
        rest = np.setdiff1d(np.arange(genuine.size), np.concatenate(held_out))

        def held_out_eer(parameter: float) -> float:
            machine = self._train(parameter, points[rest], genuine[rest])
            return eer(*(machine.decision_function(points[kind]) for kind in held_out))

        self.parameter_ = min(self.candidates, key=held_out_eer)  # a tie goes to the first, the smoothest
        self.machine_ = self._train(self.parameter_, points, genuine)

    def _train(self, parameter: float, points: Floats, genuine: Bools) -> SVC:
        """With so high a C, overlapping classes can take hours. Thin them until the solver converges."""
        limit = MAX_TRIALS_OF_A_KIND
        while True:
            chosen, weights = thin(points, genuine, limit)
            machine = self._machine(parameter).set_params(C=PENALTY, max_iter=MAX_ITERATIONS, tol=0.01)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                machine.fit(points[chosen], genuine[chosen], sample_weight=weights)
            limit //= 2
            if machine.fit_status_ == 0 or limit < 2:
                return machine

    def _fuse(self, scores: Floats) -> Floats:
        return np.asarray(self.machine_.decision_function(self.mapping_(scores)))

    def graph(self, scores: Tensor) -> Tensor:
        kernel = self._kernel_graph(self.mapping_.graph(scores), self.machine_.support_vectors_)
        return kernel @ self.machine_.dual_coef_[0] + self.machine_.intercept_

    @abstractmethod
    def _machine(self, parameter: float) -> SVC: ...

    @abstractmethod
    def _kernel_graph(self, points: Tensor, vectors: Floats) -> Tensor:
        """(trials, vectors)."""


class PolynomialSvmFusion(SvmFusion):
    """The kernel is (x . y + 1) ** d, and `candidates` are the degrees d to try."""

    def __init__(self, candidates: Sequence[int] = (2, 3, 4, 5)) -> None:
        self.candidates = candidates

    def _machine(self, parameter: float) -> SVC:
        return SVC(kernel="poly", degree=parameter, gamma=1.0, coef0=1.0)

    def _kernel_graph(self, points: Tensor, vectors: Floats) -> Tensor:
        return (points @ vectors.T + 1.0).apply("Pow", float(self.parameter_))


class GaussianSvmFusion(SvmFusion):
    """The kernel is exp(-g |x - y| ** 2), and `candidates` are the values of g to try."""

    def __init__(self, candidates: Sequence[float] = (0.25, 1.0, 2.0, 3.0, 9.0)) -> None:
        self.candidates = candidates

    def _machine(self, parameter: float) -> SVC:
        return SVC(kernel="rbf", gamma=parameter)

    def _kernel_graph(self, points: Tensor, vectors: Floats) -> Tensor:
        lengths = (points * points) @ np.ones((vectors.shape[1], 1))
        distances = lengths - points @ (2 * vectors.T) + (vectors**2).sum(axis=1)
        return (distances * -float(self.parameter_)).apply("Exp")
