"""Support vector machines with polynomial and Gaussian kernels (Ben-Yacoub IV-A, equation 8)."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from doorward.arrays import Bools, Floats
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import SigmoidMapping
from doorward_trainer.fusion.thinning import thin

# The paper's C comes first. Where the classes overlap it can take hours, and the next that converges is used.
PENALTIES = (1000.0, 10.0, 0.1, 0.001)
MAX_TRIALS_OF_A_KIND = 1000
MAX_HELD_OUT_OF_A_KIND = 5000
MAX_ITERATIONS = 100_000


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
            return eer(*(self._decide(machine, points[kind]) for kind in held_out))

        self.parameter_ = min(self.candidates, key=held_out_eer)  # a tie goes to the first, the smoothest
        self.machine_ = self._train(self.parameter_, points, genuine)

    def _train(self, parameter: float, points: Floats, genuine: Bools) -> SVC:
        chosen, weights = thin(points, genuine, MAX_TRIALS_OF_A_KIND)
        for penalty in PENALTIES:
            machine = self._machine(parameter).set_params(C=penalty, max_iter=MAX_ITERATIONS, tol=0.01)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                machine.fit(points[chosen], genuine[chosen], sample_weight=weights)
            if machine.fit_status_ == 0:
                break
        return machine

    def _fuse(self, scores: Floats) -> Floats:
        return self._decide(self.machine_, self.mapping_(scores))

    def _decide(self, machine: SVC, points: Floats) -> Floats:
        """Equation 8 before its sign. In batches that fit the cache, this is much quicker than libsvm."""
        batches = np.array_split(points, 1 + len(points) * len(machine.support_vectors_) // 2**16)
        sums = [self._kernel(machine, batch) @ machine.dual_coef_[0] for batch in batches]
        return np.asarray(np.concatenate(sums) + machine.intercept_[0])

    def graph(self, scores: Tensor) -> Tensor:
        kernel = self._kernel_graph(self.mapping_.graph(scores), self.machine_.support_vectors_)
        signed_alphas: Floats = self.machine_.dual_coef_[0]
        return kernel @ signed_alphas + float(self.machine_.intercept_[0])

    @abstractmethod
    def _machine(self, parameter: float) -> SVC: ...

    @abstractmethod
    def _kernel(self, machine: SVC, points: Floats) -> Floats:
        """(trials, support vectors)."""

    @abstractmethod
    def _kernel_graph(self, points: Tensor, vectors: Floats) -> Tensor:
        """`_kernel` as ONNX nodes."""


class PolynomialSvmFusion(SvmFusion):
    """The kernel is (x . y + 1) ** d, and `candidates` are the degrees d to try."""

    def __init__(self, candidates: Sequence[int] = (2, 3, 4, 5)) -> None:
        self.candidates = candidates

    def _machine(self, parameter: float) -> SVC:
        return SVC(kernel="poly", degree=parameter, gamma=1.0, coef0=1.0)

    def _kernel(self, machine: SVC, points: Floats) -> Floats:
        return np.asarray(math.prod([points @ machine.support_vectors_.T + 1] * machine.degree))

    def _kernel_graph(self, points: Tensor, vectors: Floats) -> Tensor:
        return (points @ vectors.T + 1.0).apply("Pow", float(self.parameter_))


class GaussianSvmFusion(SvmFusion):
    """The kernel is exp(-g |x - y| ** 2), and `candidates` are the values of g to try."""

    def __init__(self, candidates: Sequence[float] = (0.25, 1.0, 2.0, 3.0, 9.0)) -> None:
        self.candidates = candidates

    def _machine(self, parameter: float) -> SVC:
        return SVC(kernel="rbf", gamma=parameter)

    def _kernel(self, machine: SVC, points: Floats) -> Floats:
        return np.asarray(np.exp(-machine.gamma * cdist(points, machine.support_vectors_, "sqeuclidean")))

    def _kernel_graph(self, points: Tensor, vectors: Floats) -> Tensor:
        lengths = (points * points) @ np.ones((vectors.shape[1], 1))
        distances: Tensor = lengths - points @ (2 * vectors.T) + (vectors**2).sum(axis=1)
        return (distances * -float(self.parameter_)).apply("Exp")
