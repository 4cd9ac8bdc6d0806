"""Viterbi through plain chains of states, for searches that are too many to run one by one."""

import numpy as np

from doorward.arrays import Floats, Ints
from doorward.hmm.arithmetic import BEST
from doorward.hmm.models import Graph
from doorward.hmm.paths import align, follow_chains

_FEW_TO_TRACE = 4  # models, below which each is quicker alone


def running_sums(log_emissions: Floats) -> Ints:
    """(..., frames) -> (..., frames + 1), in the fixed point that `advance` works in."""
    return BEST.running_sums(log_emissions)


def in_nats(scores: Ints) -> Floats:
    """From that fixed point; minus infinity where there is no path. Each may be the sum of two scores."""
    return BEST.to_nats(scores)


def advance(entry: Ints, sums: Ints) -> Ints:
    """Carry Viterbi through a chain, for searches that share their beginnings. Transitions cost nothing.

    `entry` and the result are (..., frames + 1): the best score for entering the chain, and for leaving it,
    after so many frames. `sums` is the `running_sums` of its emissions, (states, ..., frames + 1).
    """
    for exits in sums.copy():
        BEST.cross(entry - exits, exits)
        entry = exits
    return entry


def align_chains(log_emissions: Floats) -> Ints:
    """(frames, states, models) -> (frames, models): each frame's state on each model's best path.

    A path visits every state in turn, so it needs as many frames. It leaves each state once, so transitions
    matter only as the log probability of staying, which the caller may add to the emissions.
    """
    frames, states, models = log_emissions.shape
    if models < _FEW_TO_TRACE:
        chain, stay = Graph.chain(range(states)), np.full(states, 0.5)
        return np.stack([align(chain, each, stay)[1] for each in log_emissions.T], axis=1)
    moved = np.zeros(log_emissions.shape, np.bool_)
    follow_chains(log_emissions, None, moved)
    steps = moved.reshape(frames, -1)
    cells = np.empty((frames, models), np.intp)
    cells[-1] = (states - 1) * models + np.arange(models)
    for frame in range(frames - 1, 0, -1):
        cells[frame - 1] = cells[frame] - models * steps[frame].take(cells[frame])
    return np.asarray(cells // models)
