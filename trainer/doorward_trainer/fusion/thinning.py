"""Fewer trials for the methods whose training is slow."""

import numpy as np

from doorward.arrays import Bools, Floats, Ints
from doorward_trainer.fusion.fisher import fisher_direction


def thin(points: Floats, genuine: Bools, limit: int) -> tuple[Ints, Floats]:
    """Choose at most `limit` trials of each kind; return their indices and weights, which average 1.

    The boundary depends on the few trials that look like the other kind, which a plain sample would lose. So
    half of the places go to the hardest trials, and the rest to an even sample whose weights make up for
    those left out. Both kinds weigh the same in all, as they do in the equal error rate.
    """
    likeness = points @ fisher_direction(points[genuine], points[~genuine])
    rising = np.argsort(likeness, kind="stable")
    chosen, weights = [], []
    for hardest_first in (rising[genuine[rising]], rising[~genuine[rising]][::-1]):
        count = hardest_first.size
        edges = np.arange(count + 1)
        if count > limit:
            edges = np.append(edges[: limit // 2], np.linspace(limit // 2, count, limit // 2 + 1).astype(int))
        chosen.append(hardest_first[(edges[:-1] + edges[1:]) // 2])
        weights.append(np.diff(edges) / count)
    weight = np.concatenate(weights)
    return np.concatenate(chosen), weight / weight.mean()
