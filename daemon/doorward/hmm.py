"""The one HMM kernel: Viterbi, forward and Baum-Welch for left-right models.

The loops run over states, not frames. With C the running sum of a state's emission and self-loop scores, the
best score for leaving it at each frame is `C + maximum.accumulate(entry - C)`, and `logaddexp` in place of
`maximum` gives the forward pass. So a whole row, for any batch of models or utterances, is a few numpy calls.

Axes: `states` is first, `frames` is last, and any `...` between them is a batch. A probability of staying
must lie strictly between 0 and 1. A path ends by leaving a final state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Floats, Ints

START = -1
_STAY_RANGE = (0.01, 0.995)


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
    return np.concatenate([features**2, features, np.ones_like(features[:, :1])], axis=1)


def component_scores(coefficients: Floats, frame_powers: Floats) -> Floats:
    """(components, states, ..., frames) weighted log densities, in one matrix product."""
    flat = coefficients.reshape(-1, coefficients.shape[-1]) @ frame_powers.T
    return flat.reshape(*coefficients.shape[:-1], len(frame_powers))


def mix(scores: Floats) -> Floats:
    """Sum `component_scores` over the components, giving (states, ..., frames) log emissions."""
    peak: Floats = scores[0] if len(scores) == 1 else scores.max(axis=0)
    return peak if len(scores) == 1 else peak + np.log(np.exp(scores - peak).sum(axis=0))


def viterbi(graph: Graph, log_emissions: Floats, stay: Floats, lengths: Ints | None = None) -> Floats:
    """The best path's log probability, (...); minus infinity where there are too few frames for any path.

    `log_emissions` is (graph states, ..., frames), `stay` is (graph states, ...) or (graph states,), and
    `lengths` is (...), for batches of utterances that are padded at the end.
    """
    return _Sweep(graph, log_emissions, stay, _BEST).total(lengths)


def forward(graph: Graph, log_emissions: Floats, stay: Floats, lengths: Ints | None = None) -> Floats:
    """The log probability summed over all paths. The arguments are `viterbi`'s."""
    return _Sweep(graph, log_emissions, stay, _ALL).total(lengths)


def align(graph: Graph, log_emissions: Floats, stay: Floats) -> tuple[float, Ints]:
    """One utterance's best path: its score, and each frame's graph state (no frames, if there is no path)."""
    sweep = _Sweep(graph, log_emissions, stay, _BEST)
    sums = _running_sums(log_emissions, np.log(stay)[:, None], _BEST)
    score, stop = float(sweep.total(None)), log_emissions.shape[-1]
    path = np.empty(stop if np.isfinite(score) else 0, np.intp)
    choices = graph.ends
    while stop and len(path):
        state = choices[0] if len(choices) == 1 else choices[int(sweep.exits[list(choices), stop].argmax())]
        choices = graph.sources[state]
        start = int((sweep.entry(choices)[:stop] - sums[state, :stop]).argmax())
        path[start:stop] = state
        stop = start
    return score, path


def posteriors(
    graph: Graph, log_emissions: Floats, stay: Floats, lengths: Ints
) -> tuple[Floats, Floats, Floats]:
    """Forward-backward: log probabilities (...), occupancy (states, ..., frames) and visits (states, ...).

    An utterance too short for any path has no occupancy.
    """
    ahead = _Sweep(graph, log_emissions, stay, _ALL)
    padding = log_emissions.shape[-1] - lengths
    behind = _Sweep(graph.mirrored(), log_emissions[::-1, ..., ::-1], stay[::-1], _ALL, padding)
    total = ahead.total(lengths)
    # from_here[s, ..., t] scores entering state s at frame t and going on to the end.
    from_here = behind.exits[-2::-1, ..., :0:-1] - np.where(np.isfinite(total), total, np.inf)[..., None]
    counted_twice = log_emissions + ahead.log_leave
    occupancy = np.exp(ahead.exits[:-1, ..., 1:] + from_here - counted_twice)
    entries = np.stack([ahead.entry(sources)[..., :-1] for sources in graph.sources])
    return total, occupancy, np.exp(entries + from_here).sum(axis=-1)


@dataclass(frozen=True)
class _Arithmetic:
    """How paths are joined, and the numbers that scores are held in meanwhile."""

    join: np.ufunc
    dtype: type[np.int64] | type[np.float64]
    units_per_nat: float
    impossible: float

    def from_nats(self, scores: Floats) -> NDArray[Any]:
        return (scores * self.units_per_nat).astype(self.dtype)


# Viterbi runs in fixed point, since numpy's running sums and maxima are five times as fast on integers.
_BEST = _Arithmetic(np.maximum, np.int64, 2.0**20, -(2**61))
_ALL = _Arithmetic(np.logaddexp, np.float64, 1.0, -np.inf)
# With emissions no lower than this, a quarter of an hour of frames cannot overflow.
_LOWEST_EMISSION = -1e7


def _running_sums(log_emissions: Floats, log_stay: Floats, arithmetic: _Arithmetic) -> NDArray[Any]:
    """(states + 1, ..., frames + 1): each state's running score, up to a constant; then a spare row."""
    if not log_emissions.min(initial=0) >= _LOWEST_EMISSION:
        log_emissions = np.fmax(log_emissions, _LOWEST_EMISSION)
    states, *batch, frames = log_emissions.shape
    sums = np.empty((states + 1, *batch, frames + 1), arithmetic.dtype)
    sums[..., 0] = 0
    np.multiply(log_emissions, arithmetic.units_per_nat, out=sums[:-1, ..., 1:], casting="unsafe")
    sums[:-1] += arithmetic.from_nats(log_stay)
    np.cumsum(sums[:-1], axis=-1, out=sums[:-1])
    return sums


class _Sweep:
    """`exits[s, ..., t]` scores the paths that leave state s after t frames. The last row is START's."""

    def __init__(
        self,
        graph: Graph,
        log_emissions: Floats,
        stay: Floats,
        arithmetic: _Arithmetic,
        first_frames: Ints | int = 0,
    ) -> None:
        self._graph, self._arithmetic = graph, arithmetic
        stay = stay.reshape(stay.shape + (1,) * (log_emissions.ndim - stay.ndim))
        log_stay, self.log_leave = np.log(stay), np.log1p(-stay)
        tolls = arithmetic.from_nats(self.log_leave - log_stay)
        # Each row turns from running sums into exits, in place.
        self.exits = _running_sums(log_emissions, log_stay, arithmetic)
        starts = np.arange(self.exits.shape[-1]) == np.asarray(first_frames)[..., None]
        self.exits[START] = np.where(starts, 0, arithmetic.impossible)
        best = np.empty_like(self.exits[START])
        for sources, row, toll in zip(graph.sources, self.exits, tolls, strict=False):
            np.subtract(self.entry(sources), row, out=best)
            arithmetic.join.accumulate(best, axis=-1, out=best)
            row += toll
            # Adding the flattened rows one place apart is much quicker than adding slices of them.
            row.reshape(-1)[1:] += best.reshape(-1)[:-1]
            row[..., 0] = arithmetic.impossible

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
        return np.where(
            scores > self._arithmetic.impossible / 2, scores / self._arithmetic.units_per_nat, -np.inf
        )


class Statistics:
    """Baum-Welch: collect utterances under a model with no batch axes, then re-estimate or adapt it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._coefficients = model.coefficients()
        self.moments = np.zeros(self._coefficients.shape)  # (components, states, powers)
        self.visits = np.zeros(len(model.stay))
        self.log_probability = 0.0

    def collect(self, graph: Graph, utterances: Sequence[Floats]) -> None:
        """Add utterances, each (frames, dimensions), that share a graph. Any too short for it is ignored."""
        used, of_graph_state = np.unique(graph.model_states, return_inverse=True)
        lengths = np.array([len(utterance) for utterance in utterances])
        real = np.arange(lengths.max()) < lengths[:, None]
        frame_powers = powers(np.concatenate(utterances))
        scores = component_scores(self._coefficients[:, used], frame_powers)
        emissions = mix(scores)
        padded = np.zeros((len(of_graph_state), *real.shape))
        padded[:, real] = emissions[of_graph_state]
        totals, occupancy, visits = posteriors(graph, padded, self.model.stay[graph.model_states], lengths)
        tying = (of_graph_state == np.arange(len(used))[:, None]).astype(np.float64)
        self.moments[:, used] += (np.exp(scores - emissions) * (tying @ occupancy[:, real])) @ frame_powers
        self.visits[used] += tying @ visits.sum(axis=-1)
        self.log_probability += float(totals[np.isfinite(totals)].sum())

    def reestimate(self, variance_floor: Floats | float) -> Model:
        """The maximum-likelihood model. What the utterances never reached keeps its old values."""
        squares, sums, counts = self._with_prior(1e-8)
        means = sums / counts
        occupancy = counts.sum(axis=(1, 2))
        stay = np.where(
            self.visits > 1e-6, np.clip(1 - self.visits / occupancy, *_STAY_RANGE), self.model.stay
        )
        variances = np.maximum(squares / counts - means**2, variance_floor)
        return Model(counts[..., 0] / occupancy[:, None], means, variances, stay)

    def adapt(self, relevance_frames: float) -> Model:
        """The model with MAP means: each old mean counts as `relevance_frames` frames of evidence."""
        _, sums, counts = self._with_prior(relevance_frames)
        return Model(self.model.weights, sums / counts, self.model.variances, self.model.stay)

    def _with_prior(self, frames: float) -> tuple[Floats, Floats, Floats]:
        """Sums of squares, sums and counts, each (states, components, dimensions or 1)."""
        means, dimensions = self.model.means, self.model.means.shape[-1]
        squares, sums, counts = np.split(self.moments.swapaxes(0, 1), [dimensions, 2 * dimensions], axis=-1)
        return squares + frames * (self.model.variances + means**2), sums + frames * means, counts + frames


def flat_start(utterances: Sequence[Floats], states: int, variance_floor: Floats | float) -> Model:
    """A first model of one word, with one Gaussian a state, from cutting each utterance into equal parts."""
    frames = np.concatenate(utterances)
    owners = np.concatenate([np.arange(len(each)) * states // max(len(each), 1) for each in utterances])
    shares = [frames[owners == state] if state in owners else frames for state in range(states)]
    means = np.stack([share.mean(axis=0) for share in shares])
    variances = np.maximum(np.stack([share.var(axis=0) for share in shares]), variance_floor)
    stay = np.clip(1 - states * len(utterances) / len(frames), *_STAY_RANGE)
    return Model(np.ones((states, 1)), means[:, None], variances[:, None], np.full(states, stay))


def split_components(model: Model) -> Model:
    """Twice the Gaussians: each becomes two, a fifth of a standard deviation to either side."""
    step = 0.2 * np.sqrt(model.variances)
    means = np.concatenate([model.means - step, model.means + step], axis=1)
    return Model(np.tile(model.weights / 2, 2), means, np.tile(model.variances, (1, 2, 1)), model.stay)


def advance(entry: Floats, log_emissions: Floats) -> Floats:
    """Carry Viterbi through a chain, for searches that share their beginnings. Transitions cost nothing.

    `entry` and the result are (..., frames + 1): the best score for entering the chain, and for leaving it,
    after so many frames. `log_emissions` is (states, ..., frames).
    """
    sums = np.zeros((*log_emissions.shape[:-1], log_emissions.shape[-1] + 1), log_emissions.dtype)
    np.cumsum(log_emissions, axis=-1, out=sums[..., 1:])
    for row in sums:
        best = np.maximum.accumulate(entry - row, axis=-1)
        row[..., 1:] += best[..., :-1]
        row[..., 0] = -np.inf
        entry = row
    return entry


def align_chains(log_emissions: Floats) -> Ints:
    """(frames, states, models) -> (frames, models): each frame's state on each model's best path.

    A path visits every state in turn, so it needs as many frames. It leaves each state once, so transitions
    matter only as the log probability of staying, which the caller may add to the emissions. With hundreds
    of models to trace back, a loop over frames is the quicker one: its rows run across the models.
    """
    frames, states, models = log_emissions.shape
    scores = np.full((states + 1, models), -np.inf, log_emissions.dtype)
    scores[1] = log_emissions[0, 0]
    earlier, present = scores[:-1], scores[1:]
    best = np.empty_like(present)
    moved = np.zeros(log_emissions.shape, np.bool_)
    for emissions, entered in zip(log_emissions[1:], moved[1:], strict=True):
        np.greater(earlier, present, out=entered)
        np.maximum(earlier, present, out=best)
        np.add(best, emissions, out=present)
    steps = moved.reshape(frames, -1)
    cells = np.empty((frames, models), np.intp)
    cells[-1] = (states - 1) * models + np.arange(models)
    for frame in range(frames - 1, 0, -1):
        cells[frame - 1] = cells[frame] - models * steps[frame].take(cells[frame])
    return np.asarray(cells // models)
