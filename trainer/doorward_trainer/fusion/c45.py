"""Quinlan's C4.5: splits by gain ratio, fractional cases for unknown values, and error-based pruning."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, xlogy

from doorward.arrays import Bools, Floats

MIN_CASES = 2  # in at least two branches of a test
CONFIDENCE = 0.25
MAX_DEPTH = 60


class Cases(NamedTuple):
    values: Floats  # (cases, attributes), NaN where unknown
    weights: Floats  # (cases, classes): each case's weight, under its own class


@dataclass(frozen=True)
class Split:
    """Branch i takes the values above `edges[i]`, up to and including `edges[i + 1]`."""

    attribute: int
    edges: Floats  # (branches + 1,), from -inf to inf

    def sides(self, values: Floats) -> Bools:
        """(cases, branches); all false for an unknown value."""
        column = values[:, self.attribute, None]
        return (column > self.edges[:-1]) & (column <= self.edges[1:])

    def divide(self, cases: Cases) -> list[Cases]:
        """A case whose value is unknown goes down every branch, in proportion to the known cases."""
        sides = self.sides(cases.values)
        known = cases.weights.sum(axis=1) @ sides + 1e-12
        parts = np.where(sides.any(axis=1, keepdims=True), sides, known / known.sum())
        return [Cases(cases.values[part > 0], (cases.weights * part[:, None])[part > 0]) for part in parts.T]


@dataclass(frozen=True)
class Node:
    counts: Floats  # (classes,) the weight of the training cases that came here
    split: Split | None = None
    children: tuple["Node", ...] = ()


class Candidate(NamedTuple):
    split: Split
    gain: float  # bits a case
    ratio: float


def grow(cases: Cases, discrete: Collection[int] = (), depth: int = 0) -> Node:
    """The unpruned tree. An attribute in `discrete` gets a branch for each value; others are cut in two."""
    counts = cases.weights.sum(axis=0)
    if np.count_nonzero(counts) < 2 or depth == MAX_DEPTH:
        return Node(counts)
    tests = (best_test(cases, attribute, attribute in discrete) for attribute in range(cases.values.shape[1]))
    candidates = [test for test in tests if test is not None]
    if not candidates:
        return Node(counts)
    # The ratio alone would favour tests that split off almost nothing, so the gain must be at least average.
    average = np.mean([test.gain for test in candidates])
    split = max(
        (test for test in candidates if test.gain >= average - 1e-3), key=lambda test: test.ratio
    ).split
    return Node(counts, split, tuple(grow(part, discrete, depth + 1) for part in split.divide(cases)))


def best_test(cases: Cases, attribute: int, discrete: bool) -> Candidate | None:
    """The test on one attribute that gains most information, if any gains some."""
    column, total = cases.values[:, attribute], cases.weights.sum()
    known = ~np.isnan(column)
    levels, level = np.unique(column[known], return_inverse=True)
    if levels.size < 2:
        return None
    counts = np.array([np.bincount(level, weights) for weights in cases.weights[known].T], float).T
    cuts = levels[:-1] / 2 + levels[1:] / 2
    if discrete:
        branches, cost = counts, 0.0
        if np.count_nonzero(branches.sum(axis=1) >= MIN_CASES) < 2:
            return None
    else:
        below = counts.cumsum(axis=0)[:-1]
        options = np.stack([below, np.maximum(counts.sum(axis=0) - below, 0)], axis=1)  # (cuts, 2, classes)
        fewest = np.clip(0.1 * counts.sum() / counts.shape[1], MIN_CASES, 25)
        allowed = np.flatnonzero(options.sum(axis=2).min(axis=1) >= fewest)
        if not allowed.size:
            return None
        best = allowed[_information(options[allowed]).sum(axis=1).argmin()]
        # Release 8 charges a continuous attribute the bits that it takes to name the chosen cut.
        branches, cuts, cost = options[best], cuts[[best]], np.log2(allowed.size)
    gained = _information(counts.sum(axis=0)) - _information(branches).sum() - cost
    if gained <= 1e-9:
        return None
    sizes = np.append(branches.sum(axis=1), cases.weights[~known].sum())
    split = Split(attribute, np.concatenate([[-np.inf], cuts, [np.inf]]))
    return Candidate(split, float(gained / total), float(gained / _information(sizes)))


def prune(node: Node, cases: Cases) -> Node:
    """From the leaves up, replace a subtree by a leaf or by its largest branch unless that adds errors."""
    leaf = Node(cases.weights.sum(axis=0))
    if node.split is None:
        return leaf
    children = tuple(map(prune, node.children, node.split.divide(cases)))
    subtree = replace(node, counts=leaf.counts, children=children)
    largest = max(children, key=lambda child: child.counts.sum())
    as_leaf, as_largest, as_subtree = (_predicted_errors(tree, cases) for tree in (leaf, largest, subtree))
    if as_leaf <= min(as_largest, as_subtree) + 0.1:
        return leaf
    return prune(largest, cases) if as_largest <= as_subtree + 0.1 else subtree


def pessimistic_error_rate(errors: float, cases: float) -> float:
    """The upper confidence limit of a binomial rate, which Quinlan writes U(E, N)."""
    return float(betaincinv(errors + 1, cases - errors, 1 - CONFIDENCE))


def _predicted_errors(node: Node, cases: Cases) -> float:
    if node.split is not None:
        return sum(map(_predicted_errors, node.children, node.split.divide(cases)))
    counts = cases.weights.sum(axis=0)
    total = float(counts.sum())
    return total * pessimistic_error_rate(total - counts.max(), total) if total else 0.0


def _information(counts: Floats) -> Floats:
    """The bits that it takes to name the class of every case counted along the last axis."""
    total = counts.sum(axis=-1)
    return np.asarray((xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)) / np.log(2))
