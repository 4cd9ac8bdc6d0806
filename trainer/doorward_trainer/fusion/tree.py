"""Fusion by a C4.5 decision tree (Ben-Yacoub IV-D)."""

from collections.abc import Iterator

import numpy as np

from doorward.arrays import Bools, Floats
from doorward_trainer.fusion.base import Fusion
from doorward_trainer.fusion.c45 import Cases, Node, grow, prune
from doorward_trainer.fusion.graph import Tensor

_LOG_OF_ZERO = -1000.0  # its exponential is 0, and unlike -inf it can be multiplied by 0


class TreeFusion(Fusion):
    """The score is the leaf's share of genuine trials, less a half, so there is only one score a leaf.

    A test on an absent expert takes every branch, weighted as the training trials were. A tree depends on
    the order of scores alone, so it needs no mapping.
    """

    def _fit(self, scores: Floats, genuine: Bools) -> None:
        cases = Cases(scores, np.eye(2)[genuine.astype(int)])
        self.tree_ = prune(grow(cases), cases)

    def _fuse(self, scores: Floats) -> Floats:
        return _descend(self.tree_, scores)

    def graph(self, scores: Tensor) -> Tensor:
        # Each leaf is a box, and a trial's weight in it is the product, over the experts, of 1 or 0 for a
        # score inside or outside, or of the shares of that expert's branches if the score is absent.
        start = np.tile([[-np.inf], [np.inf], [0.0]], self.n_features_in_)
        values, boxes = map(np.array, zip(*_leaves(self.tree_, start), strict=True))
        log_weights = scores.apply("IsNaN").as_float() @ boxes[:, 2].T
        for expert in range(self.n_features_in_):
            column = scores.apply("Gather", np.array([expert]), axis=1)
            below = column.apply("LessOrEqual", boxes[:, 0, expert])
            outside = below.apply("Or", column.apply("Greater", boxes[:, 1, expert]))
            log_weights = log_weights + outside.as_float() * _LOG_OF_ZERO
        return log_weights.apply("Exp") @ values


def _descend(node: Node, scores: Floats) -> Floats:
    if node.split is None:
        return np.full(len(scores), _leaf_score(node))
    sides = node.split.sides(scores)
    parts = np.where(sides.any(axis=1, keepdims=True), sides, _shares(node))
    fused = np.zeros(len(scores))
    for child, part in zip(node.children, parts.T, strict=True):
        fused[part > 0] += part[part > 0] * _descend(child, scores[part > 0])
    return fused


def _leaves(node: Node, box: Floats) -> Iterator[tuple[float, Floats]]:
    """Each leaf's score and box, (3, experts): lower edge, upper edge, and log of the branches' shares."""
    if node.split is None:
        yield _leaf_score(node), box
        return
    expert, edges = node.split.attribute, node.split.edges
    low, high, log_share = box[:, expert]
    for branch, (child, share) in enumerate(zip(node.children, _shares(node), strict=True)):
        inner = box.copy()
        inner[:, expert] = max(low, edges[branch]), min(high, edges[branch + 1]), log_share + np.log(share)
        yield from _leaves(child, inner)


def _shares(node: Node) -> Floats:
    sizes = np.array([child.counts.sum() for child in node.children]) + 1e-12
    return np.asarray(sizes / sizes.sum())


def _leaf_score(node: Node) -> float:
    """With Laplace's correction, so that a large pure leaf outranks a small one."""
    return float((node.counts[1] + 1) / (node.counts.sum() + 2) - 0.5)
