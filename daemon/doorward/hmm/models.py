"""Graphs of states, their Gaussians, and the scores of frames under those."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from doorward.arrays import Floats

START = -1
WIDE_BATCH = 24


@dataclass
class Graph:
    """Which earlier states may lead to each state. Branches give optional silences and alternative words."""

    sources: list[tuple[int, ...]] = field(default_factory=list)
    model_states: list[int] = field(default_factory=list)  # the model's state that each one here stands for
    ends: tuple[int, ...] = ()

    def add(self, model_states: Sequence[int], after: tuple[int, ...]) -> int:
        """Append a chain that can follow any of `after` (START among them), and return its last state."""
        for model_state in model_states:
            self.sources.append(after)
            self.model_states.append(model_state)
            after = (len(self.sources) - 1,)
        return after[0]

    @classmethod
    def chain(cls, model_states: Sequence[int]) -> Self:
        graph = cls()
        graph.ends = (graph.add(model_states, (START,)),)
        return graph

    @property
    def is_chain(self) -> bool:
        in_turn = all(sources == (state - 1,) for state, sources in enumerate(self.sources))
        return in_turn and self.ends == (len(self.sources) - 1,)

    def mirrored(self) -> Self:
        """The same graph walked backwards, with its states numbered from the other end."""
        last = len(self.sources) - 1
        followers = [[START] if state in self.ends else [] for state in range(last + 1)]
        for state, sources in enumerate(self.sources):
            for source in sources:
                if source != START:
                    followers[source].append(last - state)
        ends = tuple(last - state for state, sources in enumerate(self.sources) if START in sources)
        return type(self)([tuple(states) for states in followers[::-1]], self.model_states[::-1], ends)


@dataclass(frozen=True)
class Model:
    """States that emit by mixtures of diagonal Gaussians. A Graph strings them into words."""

    weights: Floats  # (states, ..., components)
    means: Floats  # (states, ..., components, dimensions)
    variances: Floats  # like means, or broadcast to them
    stay: Floats  # (states, ...) the probability of the self-loop

    def coefficients(self) -> Floats:
        """(components, states, ..., 2 * dimensions + 1): each Gaussian's log density, linear in `powers`."""
        precisions = np.broadcast_to(1 / self.variances, self.means.shape)
        constants = np.log(self.weights) + 0.5 * np.sum(
            np.log(precisions / (2 * np.pi)) - self.means**2 * precisions, axis=-1
        )
        joined = np.concatenate([-0.5 * precisions, self.means * precisions, constants[..., None]], axis=-1)
        return np.ascontiguousarray(np.moveaxis(joined, -2, 0))


def powers(features: Floats) -> Floats:
    """(frames, dimensions) -> (frames, 2 * dimensions + 1): the squares, the values and a one."""
    return np.concatenate([features * features, features, np.ones_like(features[:, :1])], axis=1)


def component_scores(coefficients: Floats, frame_powers: Floats) -> Floats:
    """(components, states, ..., frames) weighted log densities, in one matrix product."""
    flat = coefficients.reshape(-1, coefficients.shape[-1])
    # For a wide batch each frame lies together in memory, as the loop over frames will read it.
    wide = math.prod(coefficients.shape[2:-1]) >= WIDE_BATCH
    scores = (frame_powers @ flat.T).T if wide else flat @ frame_powers.T
    return scores.reshape(*coefficients.shape[:-1], len(frame_powers))


def mix(scores: Floats) -> Floats:
    """Sum `component_scores` over the components, giving (states, ..., frames) log emissions."""
    peak: Floats = scores[0] if len(scores) == 1 else scores.max(axis=0)
    return peak if len(scores) == 1 else peak + np.log(np.exp(scores - peak).sum(axis=0))
