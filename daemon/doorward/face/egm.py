"""The elastic graph matching expert. The pack's part decides between the paper's form and the default."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.face import grid
from doorward.face.gabor import GaborBank
from doorward.face.matching import match
from doorward.face.mould import Mould, Portrait

_LIGHT_SIGMA_PX = 4.0
_POOLING_STEPS = 0.8
_BATCH = 128  # people matched at once; more would overflow the processor's cache


def _squared_lengths(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...i,...i", vectors, vectors)
    return squares


def unit(vectors: Floats) -> Floats:
    return vectors / (np.sqrt(_squared_lengths(vectors))[..., None] + 1e-9)


def _inner(values: Floats) -> Floats:
    """The middle of the last two axes, which is face and never backdrop."""
    height, width = values.shape[-2:]
    return values[..., height // 5 : -height // 5, width // 4 : -width // 4]


class Jets:
    """The features that need no training: at each lattice point, a vector of Gabor moduli."""

    def __init__(self, part: Arrays) -> None:
        self._mould = Mould(part["shape"], part["relief"])
        self._bank = GaborBank(part["wavelengths_px"], int(part["orientations"]), float(part["envelope"]))
        self._normalise = bool(part["normalise"])

    def lattice(self, portrait: Portrait) -> Floats:
        """(y, x, filters)"""
        face = self._mould.straighten(portrait)
        if not self._normalise:
            return unit(np.ascontiguousarray(self._bank.moduli(face).transpose(1, 2, 0)))
        # Light multiplies and varies slowly, so it is the smooth part of the logarithm.
        face = np.log(face + 0.2 * _inner(face).mean() + 1e-3)
        face -= cv2.GaussianBlur(face, (0, 0), _LIGHT_SIGMA_PX)
        moduli = np.sqrt(self._bank.moduli(face))
        # Blur and sharpening scale each filter's response alike all over the face.
        moduli /= _inner(moduli).mean(axis=(1, 2), keepdims=True) + 1e-9
        # The finest filters are narrower than the gaps between nodes, so each jet takes in its neighbours.
        jets = np.ascontiguousarray(moduli.transpose(1, 2, 0))
        return np.asarray(cv2.GaussianBlur(jets, (5, 5), _POOLING_STEPS), np.float32)

    def to_frame(self, portrait: Portrait, points_px: Floats) -> Floats:
        return self._mould.to_frame(portrait, points_px)


@dataclass(frozen=True)
class Graph:
    """A face in both of its roles: as the probe that is searched, and as the graph that searches."""

    reachable: Floats  # (NODES, moves, size)
    nodes: Floats  # (NODES, size)

    @classmethod
    def mean(cls, graphs: Sequence[Self]) -> Self:
        reachable = sum((graph.reachable for graph in graphs[1:]), graphs[0].reachable) / len(graphs)
        return cls(reachable, template_nodes(graphs))


def template_nodes(graphs: Sequence[Graph]) -> Floats:
    """(NODES, size), of length 1 in all, so that strangers' scores spread alike for every template."""
    total: Floats = np.sum([graph.nodes for graph in graphs], axis=0)
    return unit(total.ravel()).reshape(total.shape)


class Projection:
    """From jets to the features that are compared: what sets this face apart from the mean face."""

    def __init__(self, part: Arrays) -> None:
        self._mean = part["mean"].astype(np.float32)[:, None]  # (NODES, 1, filters)
        # Whitened, the most telling first. All show how odd a jet is; the first `size` are compared.
        self._axes = part["axes"].astype(np.float32)  # (NODES, filters, filters)
        self._size = int(part["size"])
        self._odd = part["odd_lengths"].astype(np.float32)[:, None]  # (NODES, 1)
        self._weights = part["node_weights"].astype(np.float32)[:, None]  # (NODES, 1), of length 1

    def __call__(self, jets: Floats) -> Floats:
        """From jets (NODES, n, filters) to features (NODES, n, size), each as long as its node's weight.

        A jet unlike any face's fades out. It shows a wall or a shadow, which is the same for every
        visitor at that door, and would make them all look alike.
        """
        whitened = (jets - self._mean) @ self._axes
        features = whitened[..., : self._size]
        oddness = np.square(np.square(_squared_lengths(whitened) / self._odd**2))
        scales = self._weights / ((np.sqrt(_squared_lengths(features)) + 1e-9) * (1 + oddness))
        return np.asarray(features * scales[..., None])


class EgmExpert:
    def __init__(self, part: Arrays) -> None:
        self._jets = Jets(part)
        self._project = Projection(part)
        # Patterns across the nodes that the cohort's pictures share, each scaled by how much of it to ignore.
        self._patterns = part["patterns"].astype(np.float32)  # (patterns, NODES * size)
        self._stiffness = float(part["stiffness"]) / grid.NODES

    def describe(self, portrait: Portrait) -> Graph:
        reachable = self._project(grid.within_reach(self._jets.lattice(portrait)))
        plain = reachable[:, grid.STAY].ravel()
        # A cosine under the cohort's metric. Only one side needs the metric, so the nodes stay free to move.
        weighed = plain - (self._patterns @ plain) @ self._patterns
        length = np.sqrt(plain @ weighed) + np.float32(1e-9)
        return Graph(reachable / length, weighed.reshape(grid.NODES, -1) / length)

    def score(self, probe: Graph, nodes: Floats) -> Floats:
        """Score against graphs (NODES, people, size): a constant less equation 1's distance."""
        batches = (nodes[:, start : start + _BATCH] for start in range(0, nodes.shape[1], _BATCH))
        scores = [match(probe.reachable, batch, self._stiffness)[0] for batch in batches]
        return np.concatenate(scores, dtype=np.float64)

    def matched_grid(self, probe: Graph, portrait: Portrait, nodes: Floats) -> Floats:
        """Where one graph's nodes (NODES, size) settle, in the portrait's frame: (ROWS, COLUMNS, 2) px."""
        _, chosen = match(probe.reachable, nodes[:, None].astype(np.float32), self._stiffness)
        points_px = grid.HOMES_PX + grid.STEP_PX * grid.MOVES[chosen[:, 0]]
        return self._jets.to_frame(portrait, points_px).reshape(grid.ROWS, grid.COLUMNS, 2)
