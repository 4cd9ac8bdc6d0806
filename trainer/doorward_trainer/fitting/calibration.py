"""From held-out trials to score mappings: where strangers and the right person fall, at each quality."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from doorward.arrays import Arrays, Bools, Floats
from doorward.verify.calibration import COLUMNS_OF_TRAIT, TRAIT_OF_EXPERT, Calibration
from doorward.verify.evidence import EXPERTS
from doorward_trainer.fitting.fitted import Trials

KNOTS = 5
MIN_GENUINE, MIN_IMPOSTORS = 5, 30
# Each knot is fitted on at least this many of the trials nearest to it in quality.
NEIGHBOURS_GENUINE, NEIGHBOURS_IMPOSTOR = 60, 1500
# A separation of 8 is an equal-error rate of 3 in 100,000: more than any of our data can show.
# The lips' trials come from too few talkers to earn more than an error rate of one in ten.
MIN_SEPARATION, MAX_SEPARATION = 0.1, {"face": 8.0, "voice": 8.0, "lips": 2.5}
# Assumed between traits that were never recorded together: sex and age show in faces, voices and lips.
CROSS_TRAIT_CORRELATION = 0.2
STORED_TRIALS = 20_000


@dataclass(frozen=True)
class Panel:
    """Trials in which some traits were scored together. Different panels are paired at random."""

    genuine: Bools  # (trials,)
    scores: Floats  # (trials, experts), NaN for an absent expert
    quality: Mapping[str, Floats]  # by trait, (trials,)

    @classmethod
    def of_trait(cls, trait: str, trials: Trials) -> Self:
        absent = np.full(len(trials.genuine), np.nan)
        scores = np.stack([trials.scores.get(expert, absent) for expert in EXPERTS], axis=1)
        return cls(trials.genuine, scores.astype(np.float64), {trait: trials.quality})

    def keeping(self, experts: Sequence[str]) -> Self:
        return type(self)(
            self.genuine, np.where(np.isin(EXPERTS, experts), self.scores, np.nan), self.quality
        )

    @property
    def experts(self) -> list[str]:
        """Those with enough trials to calibrate."""
        scored = np.isfinite(self.scores)
        genuine, impostors = scored[self.genuine].sum(axis=0), scored[~self.genuine].sum(axis=0)
        return [
            EXPERTS[column]
            for column in np.flatnonzero((genuine >= MIN_GENUINE) & (impostors >= MIN_IMPOSTORS))
        ]


def store_trials(trials: Trials) -> Arrays:
    """A pack keeps a sample of each trait's trials, so that the fusion can be refitted with another's."""
    order = np.random.default_rng(0).permutation(len(trials.genuine))
    genuine = trials.genuine[order]
    kept = np.concatenate([order[genuine][: STORED_TRIALS // 5], order[~genuine][:STORED_TRIALS]])
    numbers = {"quality": trials.quality, **trials.scores}
    return {"genuine": trials.genuine[kept]} | {
        name: each[kept].astype(np.float32) for name, each in numbers.items()
    }


def stored_trials(part: Arrays) -> Trials:
    return Trials(part["genuine"], part["quality"], {name: part[name] for name in EXPERTS if name in part})


def fit_calibration(panels: Sequence[Panel]) -> Calibration:
    """Each expert may appear in one panel only."""
    curves = np.full((4, len(EXPERTS), KNOTS), np.nan)
    for panel in panels:
        for expert in panel.experts:
            scores = panel.scores[:, EXPERTS.index(expert)]
            scored = np.isfinite(scores)
            quality = panel.quality[TRAIT_OF_EXPERT[expert]]
            curves[:, EXPERTS.index(expert)] = _curves(scores[scored], quality[scored], panel.genuine[scored])
    correlations = np.full((len(EXPERTS), len(EXPERTS)), CROSS_TRAIT_CORRELATION)
    for columns in COLUMNS_OF_TRAIT.values():
        correlations[np.ix_(columns, columns)] = 0.5
    np.fill_diagonal(correlations, 1)
    qualities, centres, widths, separations = curves
    for trait, columns in COLUMNS_OF_TRAIT.items():
        separations[columns] = separations[columns].clip(MIN_SEPARATION, MAX_SEPARATION[trait])
    calibration = Calibration(qualities, centres, widths, separations, correlations)
    for panel in panels:
        columns = [EXPERTS.index(expert) for expert in panel.experts]
        standard = calibration.standardise(panel.scores, panel.quality)[0][~panel.genuine][:, columns]
        complete = standard[~np.isnan(standard).any(axis=1)]
        if len(columns) > 1 and len(complete) >= MIN_IMPOSTORS:
            # Shrunk a little, so that the matrix can always be inverted.
            block = np.ix_(columns, columns)
            correlations[block] = 0.9 * np.corrcoef(complete.T) + 0.1 * correlations[block]
    return calibration


def _curves(scores: Floats, quality: Floats, genuine: Bools) -> Floats:
    """(4, KNOTS): quality, strangers' centre and width, and the separation."""
    knots = np.quantile(quality, (np.arange(KNOTS) + 0.25) / (KNOTS - 0.5))
    curves = []
    for knot in knots:
        impostors = _nearest(scores[~genuine], quality[~genuine], knot, NEIGHBOURS_IMPOSTOR)
        clients = _nearest(scores[genuine], quality[genuine], knot, NEIGHBOURS_GENUINE)
        centre, width = _centre_and_width(impostors, 0.99)
        client_centre, client_width = _centre_and_width(clients, 0.05)
        # Twice the standard score at which the two error rates are equal, so the ratio is 0 there.
        separation = 2 * (client_centre - centre) / (width + client_width)
        curves.append((knot, centre, width, separation))
    return np.array(curves).T


def _nearest(scores: Floats, quality: Floats, knot: float, at_least: int) -> Floats:
    distances = np.abs(quality - knot)
    count = min(len(scores), max(at_least, len(scores) // KNOTS))
    return np.asarray(scores[distances <= np.partition(distances, count - 1)[count - 1]])


def _centre_and_width(scores: Floats, tail: float) -> tuple[float, float]:
    """The normal law that matches the median and the tail where errors happen."""
    # Never further out than a few trials can show.
    tail = float(np.clip(tail, 1.5 / len(scores), 1 - 1.5 / len(scores)))
    centre, far = np.quantile(scores, [0.5, tail])
    return float(centre), max(float(far - centre) / NormalDist().inv_cdf(tail), 1e-6)
