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


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / (lengths + 1e-9)


def _inner(values: Floats) -> Floats:
    """The middle of the last two axes, which is face and never backdrop."""
    height, width = values.shape[-2:]
    return values[..., height // 5 : -height // 5, width // 4 : -width // 4]


class Jets:
    """The features that need no training: at each lattice point, a vector of Gabor moduli of length 1."""

    def __init__(self, part: Arrays) -> None:
        self._mould = Mould(part["shape"], part["relief"])
        self._bank = GaborBank(part["wavelengths_px"], int(part["orientations"]), float(part["envelope"]))
        self._normalise = bool(part["normalise"])

    def lattice(self, portrait: Portrait) -> Floats:
        """(y, x, filters)"""
        face = self._mould.straighten(portrait)
        if self._normalise:
            # Light multiplies and varies slowly, so it is the smooth part of the logarithm.
            face = np.log(face + 0.2 * _inner(face).mean() + 1e-3)
            face -= cv2.GaussianBlur(face, (0, 0), _LIGHT_SIGMA_PX)
        moduli = self._bank.moduli(face)
        if self._normalise:
            # Blur and sharpening scale each filter's response alike all over the face.
            moduli = np.sqrt(moduli)
            moduli /= _inner(moduli).mean(axis=(1, 2), keepdims=True) + 1e-9
        return unit(np.ascontiguousarray(moduli.transpose(1, 2, 0)))

    def to_frame(self, portrait: Portrait, points_px: Floats) -> Floats:
        return self._mould.to_frame(portrait, points_px)


@dataclass(frozen=True)
class Graph:
    """A face in both of its roles: as the probe that is searched, and as the graph that searches."""

    reachable: Floats  # (NODES, moves, size)
    nodes: Floats  # (NODES, size)

    @classmethod
    def mean(cls, graphs: Sequence[Self]) -> Self:
        """Not scaled back to length 1, so that strangers score alike however many pictures there are."""
        reachable = np.mean([graph.reachable for graph in graphs], axis=0)
        return cls(reachable, np.mean([graph.nodes for graph in graphs], axis=0))


class Projection:
    """From jets to the features that are compared: what sets this face apart from the mean face."""

    def __init__(self, part: Arrays) -> None:
        self._mean = part["mean"].astype(np.float32)[:, None]  # (NODES, 1, filters)
        self._axes = part["axes"].astype(np.float32)  # (NODES, filters, size)
        self._weights = part["node_weights"].astype(np.float32)  # (NODES,), of length 1

    def __call__(self, jets: Floats) -> Floats:
        """From jets (NODES, n, filters) to features (NODES, n, size), each as long as its node's weight."""
        return unit((jets - self._mean) @ self._axes) * self._weights[:, None, None]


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
        """Score against graphs (NODES, people, size): 1 less equation 1's distance for each node."""
        return match(probe.reachable, nodes, self._stiffness)[0].astype(np.float64)

    def matched_grid(self, probe: Graph, portrait: Portrait, nodes: Floats) -> Floats:
        """Where one graph's nodes (NODES, size) settle, in the portrait's frame: (ROWS, COLUMNS, 2) px."""
        _, chosen = match(probe.reachable, nodes[:, None].astype(np.float32), self._stiffness)
        points_px = grid.HOMES_PX + grid.STEP_PX * grid.MOVES[chosen[:, 0]]
        return self._jets.to_frame(portrait, points_px).reshape(grid.ROWS, grid.COLUMNS, 2)
