"""A whole manifest: refit on its background rows, enrol, calibrate on its dev rows, and try its test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from doorward.door.policy import DEFAULT_FALSE_ACCEPT_RATE, decide, mismatch, search_failure
from doorward.verify.evidence import EXPERTS, EXPERTS_OF_TRAIT, Evidence
from doorward_trainer.evaluation.score_files import ScoreLine, ScoreTable, read_scores, write_scores
from doorward_trainer.evaluation.setup import Setup
from doorward_trainer.evaluation.trials import Bench, Outcome
from doorward_trainer.fitting.calibration import MIN_GENUINE, MIN_IMPOSTORS, Panel
from doorward_trainer.fitting.pack import Calibrated, calibrate, fit_traits, rows_by_trait
from doorward_trainer.manifest import Row

UNREADABLE = "unreadable-file"


@dataclass(frozen=True)
class Prepared:
    bench: Bench
    calibrated: Calibrated | None  # None if the base pack serves unchanged
    notes: list[str]


def with_role(rows: Sequence[Row], role: str) -> list[Row]:
    return [row for row in rows if row.role == role]


def prepare(rows: Sequence[Row], setup: Setup) -> Prepared:
    """Everything before the first test row. Test rows are not looked at."""
    base, networks, background = setup.base, setup.networks, with_role(rows, "background")
    parts = base.parts
    if background:
        contents = [(row.person, row.face, row.voice, row.words) for row in background]
        parts = setup.cache.remember(
            ["fit", base.fingerprint, networks.has_embedding, contents],
            lambda: fit_traits(rows_by_trait(background), base.recipe, networks, base.parts),
        )
    method = setup.method or str(base.parts["fusion"]["method"])
    calibrated = None
    if background or setup.method or setup.experts != EXPERTS:
        calibrated = calibrate(base.recipe, parts, method=method, experts=setup.experts)
    bench = Bench(calibrated.pack if calibrated else base, networks, setup.cache)
    bench, notes = bench.enrol(with_role(rows, "enrol"))
    if development := with_role(rows, "dev"):
        panel = _panel(bench.attempt(development, "Development trials"))
        if panel.experts:
            calibrated = calibrate(
                base.recipe, parts, method=method, experts=setup.experts, development=panel
            )
            bench = replace(bench, pack=calibrated.pack)
        else:
            notes.append(
                f"The dev rows give fewer than {MIN_GENUINE} genuine or {MIN_IMPOSTORS} impostor trials, "
                "so the pack's own fusion and thresholds are used."
            )
    return Prepared(bench, calibrated, notes)


def score_table(outcomes: Sequence[Outcome], path: Path) -> ScoreTable:
    """Write the score file, and read it back, so that every figure is one that the file gives."""
    write_scores(path, _score_lines(outcomes))
    return read_scores(path)


def _score_lines(outcomes: Sequence[Outcome]) -> Iterator[ScoreLine]:
    for outcome in outcomes:
        row, searched, evidence = outcome.row, outcome.searched, outcome.claimed
        settled = (
            searched and not searched.problems and not search_failure(searched, DEFAULT_FALSE_ACCEPT_RATE)
        )
        found = searched.candidates[0].person if searched and settled else None
        for claim in outcome.claims:
            line = ScoreLine(
                row=row.number, person=row.person, attack=row.attack, claim=claim, reason=UNREADABLE
            )
            if evidence:
                line = replace(_decided(line, evidence), identified=claim == found, cpu_ms=outcome.cpu_ms)
            yield line


def _decided(line: ScoreLine, evidence: Evidence) -> ScoreLine:
    decision = decide(evidence, claim=line.claim, rules=lambda _: None)
    line = replace(line, accepted=decision.granted, reason=decision.reason)
    if not (candidate := decision.candidate):
        return line
    return replace(
        line,
        scores=candidate.scores,
        fused=candidate.fused,
        # A medium that is there but unusable is no match, or spoiling it would get round its floor.
        matched=not evidence.problems and not mismatch(candidate, DEFAULT_FALSE_ACCEPT_RATE),
        challenge=bool(candidate.said_prompt) if evidence.has_sound else None,
        live=bool(candidate.live) if evidence.has_video else None,
    )


def _panel(outcomes: Sequence[Outcome]) -> Panel:
    trials = [
        (outcome.row.person == claim, candidate.scores, outcome.claimed.quality)
        for outcome in outcomes
        if outcome.claimed and not outcome.row.attack
        for claim in outcome.claims
        if (candidate := outcome.claimed.candidate(claim))
    ]
    return Panel(
        np.array([genuine for genuine, _, _ in trials], bool),
        np.array([scores.get(name, np.nan) for _, scores, _ in trials for name in EXPERTS]).reshape(
            -1, len(EXPERTS)
        ),
        {
            trait: np.array([quality.get(trait, 0.0) for _, _, quality in trials])
            for trait in EXPERTS_OF_TRAIT
        },
    )
