"""Paths through a graph: the best one, their sum, and each state's share of them."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Bools, Floats, Ints
from doorward.hmm.arithmetic import ALL, BEST, LOWEST_EMISSION, Arithmetic
from doorward.hmm.models import START, WIDE_BATCH, Graph


def viterbi(graph: Graph, log_emissions: Floats, stay: Floats, lengths: Ints | None = None) -> Floats:
    """The best path's log probability, (...); minus infinity where there are too few frames for any path.

    `log_emissions` is (graph states, ..., frames), `stay` is (graph states, ...) or (graph states,), and
    `lengths` is (...), for batches of utterances that are padded at the end.
    """
    states, *batch, frames = log_emissions.shape
    if lengths is not None or math.prod(batch) < WIDE_BATCH or not graph.is_chain or frames < states:
        return _Sweep.of(graph, log_emissions, stay, BEST).total(lengths)
    stay = np.broadcast_to(stay.reshape(states, -1), (states, math.prod(batch)))
    by_frame = np.moveaxis(log_emissions.reshape(*stay.shape, frames), -1, 0)
    scores = follow_chains(by_frame, np.log(stay).astype(by_frame.dtype), None)
    # A path leaves each state once. One that met no usable number scores as low as any can.
    totals: Floats = np.fmax(scores + np.log1p(-stay).sum(axis=0), frames * LOWEST_EMISSION)
    return totals.reshape(batch)


def forward(graph: Graph, log_emissions: Floats, stay: Floats, lengths: Ints | None = None) -> Floats:
    """The log probability summed over all paths. The arguments are `viterbi`'s."""
    return _Sweep.of(graph, log_emissions, stay, ALL).total(lengths)


def align(graph: Graph, log_emissions: Floats, stay: Floats) -> tuple[float, Ints]:
    """One utterance's best path: its score, and each frame's graph state (no frames, if there is no path)."""
    sweep = _Sweep.of(graph, log_emissions, stay, BEST)
    score, stop = float(sweep.total(None)), log_emissions.shape[-1]
    path = np.empty(stop if math.isfinite(score) else 0, np.intp)
    choices, stop = graph.ends, len(path)
    while stop:
        state = choices[0] if len(choices) == 1 else max(choices, key=sweep.exits[:, stop].item)
        # A running maximum first takes its value where the path came in.
        entries = sweep.entries[state]
        start = entries.searchsorted(entries[stop - 1])
        path[start:stop] = state
        choices, stop = graph.sources[state], start
    return score, path


def posteriors(
    graph: Graph, log_emissions: Floats, stay: Floats, lengths: Ints
) -> tuple[Floats, Floats, Floats]:
    """Forward-backward: log probabilities (...), occupancy (states, ..., frames) and visits (states, ...).

    An utterance too short for any path has no occupancy.
    """
    sums = ALL.running_sums(log_emissions, np.log(_spread(stay, log_emissions)))
    padding = log_emissions.shape[-1] - lengths
    behind = _Sweep(graph.mirrored(), -sums[::-1, ..., ::-1], stay[::-1], ALL, padding)
    ahead = _Sweep(graph, sums, stay, ALL)
    total = ahead.total(lengths)
    # from_here[s, ..., t] scores entering state s at frame t and going on to the end.
    from_here = behind.exits[-2::-1, ..., :0:-1] - np.where(np.isfinite(total), total, np.inf)[..., None]
    shares = ahead.exits[:-1, ..., 1:] + from_here
    # Both directions have counted this frame, and leaving the state.
    shares -= log_emissions
    shares -= ahead.log_leave
    occupancy = np.exp(shares, out=shares)
    if graph.is_chain:
        return total, occupancy, np.broadcast_to(np.isfinite(total), shares.shape[:-1]).astype(np.float64)
    entries = np.stack([ahead.entry(sources)[..., :-1] for sources in graph.sources])
    return total, occupancy, np.exp(entries + from_here).sum(axis=-1)


def _spread(stay: Floats, like: NDArray[Any]) -> Floats:
    return stay.reshape(stay.shape + (1,) * (like.ndim - stay.ndim))


def follow_chains(log_emissions: Floats, log_stay: Floats | None, moved: Bools | None) -> Floats:
    """(frames, states, models) -> (models,) the best paths' scores, without what leaving states costs.

    `moved` is filled with whether the best path into each cell came from the state before.
    """
    scores = np.full((log_emissions.shape[1] + 1, log_emissions.shape[2]), -np.inf, log_emissions.dtype)
    scores[1] = log_emissions[0, 0]
    earlier, present = scores[:-1], scores[1:]
    best = np.empty_like(present)
    for frame, emissions in enumerate(log_emissions[1:], 1):
        staying = present if log_stay is None else np.add(present, log_stay, best)
        if moved is not None:
            np.greater(earlier, staying, moved[frame])
        np.add(np.maximum(earlier, staying, out=best), emissions, present)
    return np.asarray(scores[-1])


class _Sweep:
    """`exits[s, ..., t]` scores the paths that leave state s after t frames. The last row is START's.

    `entries[s, ..., t]` joins the paths that enter s by then, each less the state's running sum at its entry.
    """

    def __init__(
        self,
        graph: Graph,
        sums: NDArray[Any],
        stay: Floats,
        arithmetic: Arithmetic,
        first_frames: Ints | int = 0,
    ) -> None:
        """`sums` are the running sums of emissions and self-loops, and are used up."""
        self._graph, self._arithmetic = graph, arithmetic
        stay = _spread(stay, sums)
        log_stay, self.log_leave = np.log(stay), np.log1p(-stay)
        # Both start as running sums, and each row is then finished in place.
        self.entries = sums
        self.exits = np.empty((len(self.entries) + 1, *self.entries.shape[1:]), arithmetic.dtype)
        np.add(self.entries, arithmetic.from_nats(self.log_leave - log_stay), out=self.exits[:-1])
        starts = np.arange(self.exits.shape[-1]) == np.asarray(first_frames)[..., None]
        self.exits[START] = np.where(starts, 0, arithmetic.impossible)
        for sources, entries, exits in zip(graph.sources, self.entries, self.exits, strict=False):
            arithmetic.cross(np.subtract(self.entry(sources), entries, entries), exits)

    @classmethod
    def of(cls, graph: Graph, log_emissions: Floats, stay: Floats, arithmetic: Arithmetic) -> Self:
        sums = arithmetic.running_sums(log_emissions, np.log(_spread(stay, log_emissions)))
        return cls(graph, sums, stay, arithmetic)

    def entry(self, sources: tuple[int, ...]) -> NDArray[Any]:
        joined: NDArray[Any] = self.exits[sources[0]]
        for source in sources[1:]:
            joined = self._arithmetic.join(joined, self.exits[source])
        return joined

    def total(self, lengths: Ints | None) -> Floats:
        finished = self.entry(self._graph.ends)
        scores = (
            finished[..., -1]
            if lengths is None
            else np.take_along_axis(finished, lengths[..., None], -1)[..., 0]
        )
        return self._arithmetic.to_nats(scores)
