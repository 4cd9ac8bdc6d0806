"""Fitting the door's fusion, and the score that each false-accept rate needs."""

import itertools
from collections.abc import Sequence

import numpy as np

from doorward.arrays import Arrays, Floats, Ints
from doorward.verify.calibration import COLUMNS_OF_TRAIT, Calibration, log_ratios
from doorward.verify.evidence import EXPERTS
from doorward.verify.fusion import LOG_RATES, pattern_of
from doorward_trainer.fitting.calibration import Panel
from doorward_trainer.fusion import METHODS, DefaultFusion, Fusion, to_onnx

PAIRED_GENUINE, PAIRED_IMPOSTORS = 2_000, 20_000
SIMULATED_STRANGERS = 20_000
MAX_LIPS_WEIGHT = 0.5
# Captures from nearly worthless to the best seen, as shares of each expert's separation.
CAPTURE_SHARES = np.geomspace(0.15, 1, 8)
UNREACHABLE = 1e300


def fused_columns(calibration: Calibration) -> Ints:
    return np.flatnonzero(~np.isnan(calibration.qualities[:, 0]))


def paired_trials(panels: Sequence[Panel], calibration: Calibration) -> tuple[Floats, Floats]:
    """Genuine and impostor log ratios, (trials, experts). Panels are joined at random, class by class."""
    rng = np.random.default_rng(0)
    classes = []
    for genuine, most in ((True, PAIRED_GENUINE), (False, PAIRED_IMPOSTORS)):
        pools = [np.flatnonzero(panel.genuine == genuine) for panel in panels]
        # No more pairs than real trials, or the fusion would take the repeats for evidence.
        ratios = np.full((min(most, max(map(len, pools))), len(EXPERTS)), np.nan)
        for panel, pool in zip(panels, pools, strict=True):
            scored = log_ratios(*calibration.standardise(panel.scores, panel.quality))
            ratios = np.fmax(ratios, scored[np.resize(rng.permutation(pool), len(ratios))])
        classes.append(ratios)
    return classes[0], classes[1]


def fit_fusion(method: str, genuine: Floats, impostors: Floats, columns: Ints) -> Fusion:
    caps = {at: MAX_LIPS_WEIGHT for at, column in enumerate(columns) if column in COLUMNS_OF_TRAIT["lips"]}
    estimator = DefaultFusion(max_weights=caps) if method == "default" else METHODS[method]()
    labels = np.arange(len(genuine) + len(impostors)) < len(genuine)
    return estimator.fit(np.concatenate([genuine, impostors])[:, columns], labels)


def fusion_part(method: str, estimator: Fusion, calibration: Calibration) -> Arrays:
    return {
        "method": np.array(method),
        "onnx": np.frombuffer(to_onnx(estimator), np.uint8),
        "columns": fused_columns(calibration),
        "thresholds": _thresholds(estimator, calibration),
    }


def _thresholds(estimator: Fusion, calibration: Calibration) -> Floats:
    """(patterns, LOG_RATES): for each set of experts, the score that holds each rate at any quality.

    A stranger chooses the light and the noise, so each threshold is the one for the worst case.
    """
    columns = fused_columns(calibration)
    strangers = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(EXPERTS)), calibration.correlations, SIMULATED_STRANGERS, method="cholesky"
    )
    table = np.full((2 ** len(EXPERTS), len(LOG_RATES)), UNREACHABLE)
    for present in map(np.array, itertools.product((False, True), repeat=len(EXPERTS))):
        if present.any() and set(np.flatnonzero(present)) <= set(columns):
            cases = np.unique(np.where(present, _capture_cases(calibration), 0), axis=0)
            ratios = (np.where(present, log_ratios(strangers, case), np.nan)[:, columns] for case in cases)
            table[pattern_of(present)] = np.max(
                [_tail(estimator.decision_function(each)) for each in ratios], axis=0
            )
    return table


def _capture_cases(calibration: Calibration) -> Floats:
    """(cases, experts) separations: a good face with a poor voice and the reverse, each at every share."""
    best, worst = calibration.separations.max(axis=1), calibration.separations.min(axis=1)
    is_face = np.isin(np.arange(len(EXPERTS)), COLUMNS_OF_TRAIT["face"])
    shapes = np.array([np.where(is_face, best, worst), np.where(is_face, worst, best)])
    cases: Floats = (CAPTURE_SHARES[:, None, None] * shapes).reshape(-1, len(EXPERTS))
    return cases


def _tail(fused: Floats) -> Floats:
    """The score at each of LOG_RATES. Past the last that the sample shows, the tail is taken as exponential.

    That is heavier than a normal tail, so it errs towards refusing.
    """
    shown = np.quantile(fused, 1 - 10 ** LOG_RATES[:-1], method="higher")
    per_decade = (shown[-1] - shown[-3]) / (LOG_RATES[-4] - LOG_RATES[-2])
    beyond = shown[-1] + per_decade * (LOG_RATES[-2] - LOG_RATES[-1])
    # Tied scores, such as a tree's, say nothing about rarer rates.
    return np.append(shown, beyond if per_decade > 0 else UNREACHABLE)
