"""Error rates, as shares from 0 to 1.

Higher scores are more alike, and a score equal to the threshold is accepted. NaN is a missing score, which
is rejected at every threshold: an error for a genuine trial, and none for an impostor.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from doorward.arrays import Bools, Floats

RESAMPLES = 200


class Rates(NamedTuple):
    fa: float
    fr: float


class Det(NamedTuple):
    """The rates at each threshold where they change, from accepting every score to accepting none."""

    thresholds: Floats
    fa: Floats
    fr: Floats


def error_rates(genuine: Floats, impostor: Floats, threshold: float) -> Rates:
    """False accepts and false rejects (Ben-Yacoub V-C). A rate with no trials is NaN."""
    return Rates(_share(impostor >= threshold), _share(~(genuine >= threshold)))


def det_points(genuine: Floats, impostor: Floats) -> Det:
    """Both kinds of trial must be present. Thresholds lie halfway between neighbouring scores."""
    scores = np.concatenate([genuine, impostor], dtype=np.float64)
    levels = np.unique(scores[~np.isnan(scores)])
    if not levels.size:
        return Det(np.array([np.inf]), np.zeros(1), np.ones(1))
    halfway = np.maximum(levels[:-1] / 2 + levels[1:] / 2, np.nextafter(levels[:-1], np.inf))
    thresholds = np.concatenate([levels[:1], halfway, np.nextafter(levels[-1:], np.inf)])
    false_accepts = _accepted(impostor, thresholds)
    false_rejects = genuine.size - _accepted(genuine, thresholds)
    return Det(thresholds, false_accepts / impostor.size, false_rejects / genuine.size)


def eer(genuine: Floats, impostor: Floats) -> float:
    """The equal error rate, interpolated where the two rates cross. NaN without both kinds of trial."""
    if not (genuine.size and impostor.size):
        return np.nan
    # By bisection, not from the whole curve, because `intervals` asks hundreds of times.
    kinds = _ranked(genuine), _ranked(impostor)

    def rates(threshold: float) -> Rates:
        passed = [kind.size - int(kind.searchsorted(threshold)) for kind in kinds]
        return Rates(passed[1] / impostor.size, (genuine.size - passed[0]) / genuine.size)

    def crossed(threshold: float) -> bool:
        fa, fr = rates(threshold)
        return fr >= fa

    if crossed(-np.inf):  # so many scores are missing that no threshold brings FR down to FA
        return rates(-np.inf).fr
    last = max(kind[: bisect_left(kind, True, key=crossed)].max(initial=-np.inf) for kind in kinds)
    fa, fr = np.array([rates(last), rates(np.nextafter(last, np.inf))]).T
    return float(np.interp(0, fr - fa, fr))


def eer_threshold(genuine: Floats, impostor: Floats) -> float:
    """The threshold at which the two rates are closest; of equally good ones, the strictest."""
    thresholds, fa, fr = det_points(genuine, impostor)
    return float(thresholds[np.lexsort((fa, fa + fr, np.abs(fa - fr)))[0]])


def identification_rate(attempts: ArrayLike, is_genuine: Bools, scores: Floats) -> float:
    """The share of enrolled people's attempts whose own identity outscores every other; a tie is a miss.

    Each argument is (trials,). Trials with the same value in `attempts` compare one recording with several
    identities. NaN if no attempt has both its own identity and a rival.
    """
    names, attempt = np.unique(np.asarray(attempts), return_inverse=True)
    own, rival = np.full((2, names.size), -np.inf)
    np.fmax.at(own, attempt[is_genuine], scores[is_genuine])
    np.fmax.at(rival, attempt[~is_genuine], scores[~is_genuine])
    contested = np.intersect1d(attempt[is_genuine], attempt[~is_genuine])
    return _share(own[contested] > rival[contested])


def intervals(
    people: ArrayLike,
    is_genuine: Bools,
    scores: Floats,
    statistic: Callable[[Floats, Floats], ArrayLike] = eer,
) -> Floats:
    """95% intervals of `statistic(genuine, impostor)`: (2, ...), the lower ends and then the upper.

    One person's trials are not independent, so whole people are drawn with replacement. `people` names who
    made each trial. With a single person to draw for either kind of trial, the ends are NaN.
    """
    names, person = np.unique(np.asarray(people), return_inverse=True)
    kinds = [(scores[kind], person[kind]) for kind in (is_genuine, ~is_genuine)]
    random = np.random.default_rng(0)
    values = []
    if all(np.unique(makers).size > 1 for _, makers in kinds):
        for _ in range(RESAMPLES):
            draws = np.bincount(random.integers(names.size, size=names.size), minlength=names.size)
            genuine, impostor = (np.repeat(made, draws[makers]) for made, makers in kinds)
            if genuine.size and impostor.size:
                values.append(statistic(genuine, impostor))
    if not values:
        return np.full((2, *np.shape(statistic(scores[is_genuine], scores[~is_genuine]))), np.nan)
    return np.percentile(np.array(values), [2.5, 97.5], axis=0)


def _ranked(scores: Floats) -> Floats:
    return np.sort(scores[~np.isnan(scores)]).astype(np.float64)


def _accepted(scores: Floats, thresholds: Floats) -> Floats:
    present = _ranked(scores)
    return (present.size - np.searchsorted(present, thresholds)).astype(np.float64)


def _share(hits: Bools) -> float:
    return float(hits.mean()) if hits.size else np.nan
