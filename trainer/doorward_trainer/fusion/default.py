"""The fusion that doors run: a sum with non-negative weights, fitted for each subset of the experts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto
from scipy.optimize import minimize, nnls
from scipy.special import expit, log_expit

from doorward.arrays import Bools, Floats, Ints
from doorward.errors import DoorwardError
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.graph import Tensor
from doorward_trainer.fusion.mapping import SigmoidMapping

MAX_EXPERTS = 16  # the model holds a row of weights for each subset
MAX_REFINED_SUBSETS = 64  # all subsets of six experts; with more, those that occur most often
WILD_LOGIT = 8.0  # four times as far from the threshold as the bulk of the scores reaches
# In standard deviations between the classes. More would claim error rates below 1 in 30,000, which
# development data does not show, and would let one expert that happened to make no errors drown the rest.
MAX_SEPARATION = 8.0
MIN_VARIANCE = 0.01  # in logits squared
SHRINKAGE = 0.05  # of correlations towards zero
PRIOR_WIDTH = 0.3  # how far the data may easily move a weight, as a share of that expert's weight when alone


class DefaultFusion(Fusion):
    """A log-likelihood ratio given the experts that are present, so an absent one adds no evidence.

    Logistic regression puts the weights where the errors are, but has no answer where there are no errors.
    So it is drawn towards the weights that are best for Gaussian scores, which always exist.

    `max_weights` maps a column to the largest weight that its raw score may get.
    """

    def __init__(self, max_weights: Mapping[int, float] | None = None) -> None:
        self.max_weights = max_weights

    def _fit(self, scores: Floats, genuine: Bools) -> None:
        experts = scores.shape[1]
        if experts > MAX_EXPERTS:
            raise DoorwardError(f"At most {MAX_EXPERTS} experts can be fused, not {experts}. Leave some out.")
        mapping = SigmoidMapping.fit(scores, genuine)
        usable = mapping.slopes > 0
        logits = np.clip(mapping.logits(scores), -WILD_LOGIT, WILD_LOGIT)
        centre, distance, covariance = _gaussian_model(logits, genuine, usable)
        caps = np.full(experts, np.inf)
        for expert, cap in (self.max_weights or {}).items():
            caps[expert] = cap / (mapping.slopes[expert] or 1.0)

        members = ((np.arange(2**experts)[:, None] & _bits(experts)) > 0) & usable  # (subsets, experts)
        root = np.linalg.cholesky(covariance).T
        target = np.linalg.solve(root.T, distance)
        weights, biases = np.zeros(members.shape), np.zeros(len(members))
        for subset in np.flatnonzero(members.any(axis=1)):
            inside = members[subset]
            weights[subset, inside] = np.minimum(nnls(root[:, inside], target)[0], caps[inside])

        widths = PRIOR_WIDTH * np.maximum(np.abs(distance) / np.diag(covariance), 1.0)
        frequency = np.bincount(_subsets(scores), minlength=len(members))
        for subset in np.argsort(-frequency, kind="stable")[:MAX_REFINED_SUBSETS]:
            inside = members[subset]
            trials = ~np.isnan(logits[:, inside]).any(axis=1)
            if inside.any() and 0 < genuine[trials].sum() < trials.sum():
                points = (logits - centre)[trials][:, inside]
                weights[subset, inside], biases[subset] = _logistic_regression(
                    points, genuine[trials], weights[subset, inside], widths[inside], caps[inside]
                )

        self.centres_: Floats = mapping.thresholds + centre / np.where(usable, mapping.slopes, 1.0)
        self.weights_: Floats = weights * mapping.slopes  # (subsets, experts); expert i is bit i of a subset
        self.biases_: Floats = biases

    def contributions(self, scores: ArrayLike) -> Floats:
        """(trials, experts): each expert's part of the fused score, which is their sum and a small bias."""
        values = self._checked(scores)
        return np.nan_to_num(values - self.centres_) * self.weights_[_subsets(values)]

    def _fuse(self, scores: Floats) -> Floats:
        return np.asarray(self.contributions(scores).sum(axis=1) + self.biases_[_subsets(scores)])

    def graph(self, scores: Tensor) -> Tensor:
        experts = self.n_features_in_
        subsets = (scores.present() @ _bits(experts).astype(float)).apply("Cast", to=TensorProto.INT64)
        weights = scores.constant(self.weights_).apply("Gather", subsets)
        biases = scores.constant(self.biases_).apply("Gather", subsets)
        return ((scores - self.centres_).filled(0.0) * weights) @ np.ones(experts) + biases


def _bits(experts: int) -> Ints:
    return 1 << np.arange(experts)


def _subsets(scores: Floats) -> Ints:
    return ~np.isnan(scores) @ _bits(scores.shape[1])


def _gaussian_model(logits: Floats, genuine: Bools, usable: Bools) -> tuple[Floats, Floats, Floats]:
    """The midpoint of the two classes' means, their difference, and the mean of their covariances."""
    means, covariances = [], []
    for points in (logits[~genuine], logits[genuine]):
        present = (~np.isnan(points) & usable).astype(float)
        means.append(np.nansum(points, axis=0) / np.maximum(present.sum(axis=0), 1))
        deviations = np.nan_to_num(points - means[-1])
        covariances.append(deviations.T @ deviations / np.maximum(present.T @ present, 1))
    # Each pair of experts is measured on its own trials, which can leave negative eigenvalues.
    values, vectors = np.linalg.eigh(np.mean(covariances, axis=0))
    covariance = (vectors * np.maximum(values, 0)) @ vectors.T
    spreads = np.sqrt(np.maximum(np.diag(covariance), MIN_VARIANCE))
    correlation = (1 - SHRINKAGE) * covariance / np.outer(spreads, spreads)
    np.fill_diagonal(correlation, 1.0)
    distance = means[1] - means[0]
    spreads = np.maximum(spreads, distance / MAX_SEPARATION)
    return (means[0] + means[1]) / 2, distance, correlation * np.outer(spreads, spreads)


def _logistic_regression(
    points: Floats, genuine: Bools, prior: Floats, widths: Floats, caps: Floats
) -> tuple[Floats, float]:
    """Weights from 0 to `caps`, under a Gaussian prior, and a bias. Each class counts as the smaller."""
    counts = np.bincount(genuine)
    shares = (counts.min() / counts)[genuine.astype(int)]
    signed = np.column_stack([points, np.ones(len(points))]) * np.where(genuine, 1.0, -1.0)[:, None]
    start, widths = np.append(prior, 0.0), np.append(widths, np.linalg.norm(widths))

    def cost(parameters: Floats) -> tuple[float, Floats]:
        margins, moved = signed @ parameters, (parameters - start) / widths
        value = moved @ moved / 2 - shares @ log_expit(margins)
        return value, moved / widths - (shares * expit(-margins)) @ signed

    bounds = [*((0.0, cap) for cap in caps), (None, None)]
    best = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return best[:-1], float(best[-1])
