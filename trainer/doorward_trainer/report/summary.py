"""The figures in a report."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from doorward.arrays import Bools, Floats
from doorward.verify.evidence import EXPERTS_OF_TRAIT
from doorward_trainer.evaluation.metrics import (
    eer,
    eer_threshold,
    error_rates,
    identification_rate,
    intervals,
)
from doorward_trainer.evaluation.score_files import ScoreTable
from doorward_trainer.fusion.mapping import NEUTRAL, SigmoidMapping
from doorward_trainer.fusion.weighted_sum import best_weight

WEIGHTS = np.linspace(0, 1, 51)


@dataclass(frozen=True)
class Result:
    """One expert or fusion on the test trials. NaN is a figure that these trials cannot give."""

    name: str
    threshold: float  # the development trials' equal-error threshold
    rates: tuple[float, float, float]  # FA and FR at that threshold, and the EER
    identification: float
    missing: int  # trials with no score


class Count(NamedTuple):
    passed: int
    trials: int


@dataclass(frozen=True)
class Outcome:
    """What became of one kind of trial."""

    kind: str
    is_attack: bool
    trials: int
    counts: dict[str, Count]  # by check, among the trials where it could be made
    commonest_refusal: str


@dataclass(frozen=True)
class WeightCurve:
    """Jourlin's figure 4: the errors of a weighted sum of two experts, at each of WEIGHTS for the first."""

    first: str
    second: str
    rates: Floats  # (weights, 3): FA, FR and EER
    chosen: float | None  # on the development trials


def percent(rate: float) -> str:
    if np.isnan(rate):
        return "-"
    return f"{100 * rate:.3f}" if 0 < rate < 0.001 else f"{100 * rate:.2f}"


def measure(test: ScoreTable, dev: ScoreTable | None) -> list[Result]:
    honest = test.genuine | test.impostor
    dev_scores = dev.systems if dev and has_both_kinds(dev) else {}
    results = []
    for name, scores in test.systems.items():
        threshold = eer_threshold(*dev.split(dev_scores[name])) if dev and name in dev_scores else np.nan
        identification = np.nan
        if test.attempts is not None:
            identification = identification_rate(test.attempts[honest], test.genuine[honest], scores[honest])
        rates = _rates(*test.split(scores), threshold=threshold)
        results.append(Result(name, threshold, rates, identification, int(np.isnan(scores[honest]).sum())))
    return results


def rate_intervals(test: ScoreTable, result: Result) -> Floats:
    """(3, 2): the 95% interval of each of `result.rates`."""
    honest = test.genuine | test.impostor
    statistic = partial(_rates, threshold=result.threshold)
    return intervals(
        test.people[honest], test.genuine[honest], test.systems[result.name][honest], statistic
    ).T


def has_both_kinds(table: ScoreTable) -> bool:
    return bool(table.genuine.any() and table.impostor.any())


def attack_kinds(test: ScoreTable) -> dict[str, Bools]:
    return {str(kind): test.attack & (test.attacks == kind) for kind in np.unique(test.attacks[test.attack])}


def outcomes(test: ScoreTable, results: list[Result]) -> list[Outcome]:
    """Empty if there are neither decisions nor attacks to count."""
    checks = {name: values for name, values in test.decisions.items() if not np.isnan(values).all()}
    attacks = attack_kinds(test)
    if not checks and attacks and results and not np.isnan(results[-1].threshold):
        last = results[-1]
        checks = {
            f"{last.name} over its threshold": (test.systems[last.name] >= last.threshold).astype(float)
        }
    kinds = [("Genuine", False, test.genuine), ("Impostor", False, test.impostor)]
    kinds += [(kind, True, trials) for kind, trials in attacks.items()]
    refused = checks["accepted"] == 0 if "accepted" in checks else np.zeros(test.people.size, bool)
    return [
        Outcome(
            kind,
            is_attack,
            int(trials.sum()),
            {name: _count(values[trials]) for name, values in checks.items()},
            "".join(reason for reason, _ in Counter(test.reasons[trials & refused]).most_common(1)),
        )
        for kind, is_attack, trials in kinds
        if trials.any() and checks
    ]


def weight_curves(test: ScoreTable, dev: ScoreTable | None) -> list[WeightCurve]:
    """The best voice expert against the best of each other trait; with other experts, the best two."""
    basis = dev if dev and has_both_kinds(dev) else test
    experts = [name for name in test.experts if name in test.systems and name in basis.systems]
    ranked = sorted(experts, key=lambda name: eer(*basis.split(basis.experts[name])))
    best = {
        trait: [name for name in ranked if name in names][:1] for trait, names in EXPERTS_OF_TRAIT.items()
    }
    pairs = [[voice, other] for voice in best["voice"] for other in best["face"] + best["lips"]]
    return [_weight_curve(test, basis, pair) for pair in pairs or [ranked[:2]] if len(pair) == 2]


def _weight_curve(test: ScoreTable, basis: ScoreTable, pair: list[str]) -> WeightCurve:
    honest = basis.genuine | basis.impostor
    known = np.column_stack([basis.experts[name][honest] for name in pair])
    mapping = SigmoidMapping.fit(known, basis.genuine[honest])
    scores = np.column_stack([test.experts[name] for name in pair])
    mapped = np.where(np.isnan(scores).all(axis=1, keepdims=True), np.nan, mapping(scores))
    rates = [_rates(*test.split(mapped @ [weight, 1 - weight]), threshold=NEUTRAL) for weight in WEIGHTS]
    first, second = mapping(known).T
    chosen = None if basis is test else best_weight(first, second, basis.genuine[honest])
    return WeightCurve(pair[0], pair[1], np.array(rates), chosen)


def _rates(genuine: Floats, impostor: Floats, threshold: float) -> tuple[float, float, float]:
    fa, fr = (np.nan, np.nan) if np.isnan(threshold) else error_rates(genuine, impostor, threshold)
    return fa, fr, eer(genuine, impostor)


def _count(decisions: Floats) -> Count:
    return Count(int(np.nansum(decisions)), int((~np.isnan(decisions)).sum()))
