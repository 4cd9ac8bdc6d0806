"""Whose scores are falling, so that they can give new samples before the door starts to refuse them.

A person's latest fused scores are compared with their first ones since their template was last made.
Those first scores are kept when their records expire, so that a slow drift shows too.
"""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from doorward_trainer.records.copy import AuditCopy
from doorward_trainer.site.state import SiteState

BASELINE_ATTEMPTS = 20
RECENT_ATTEMPTS = 10
# Both must hold. The first rules out chance, and the second a fall that is sure but too small to matter.
LOWER_PAIRS = 0.9
SMALLEST_FALL = 0.2


@dataclass(frozen=True)
class Trend:
    # Medians of the fused score, which is a log-likelihood ratio: 0 is no evidence either way.
    baseline: float
    recent: float
    falling: bool

    @classmethod
    def of(cls, baseline: Sequence[float], recent: Sequence[float]) -> "Trend":
        before, now = median(baseline), median(recent)
        falling = before - now >= SMALLEST_FALL * abs(before) and (
            sum(new < old for new in recent for old in baseline) >= LOWER_PAIRS * len(recent) * len(baseline)
        )
        return cls(before, now, falling)


def trends(copy: AuditCopy, state: SiteState) -> dict[str, Trend]:
    """For each person with enough attempts."""
    found = {}
    with copy.opened() as database:
        for person_id, (until_s, baseline) in _baselines(database, state).items():
            recent = _scores(database, person_id, until_s, "DESC", RECENT_ATTEMPTS)
            if len(recent) == RECENT_ATTEMPTS:
                found[person_id] = Trend.of(baseline, [fused for _, fused in recent])
    return found


def history(copy: AuditCopy, person_id: str, count: int) -> list[tuple[float, float]]:
    """The latest times and fused scores, oldest first."""
    with copy.opened() as database:
        return _scores(database, person_id, 0, "DESC", count)[::-1]


def _baselines(database: sqlite3.Connection, state: SiteState) -> dict[str, tuple[float, list[float]]]:
    """Bring the table up to date: it loses those who were forgotten or have a new template."""
    kept = {row[0]: row[1:] for row in database.execute("SELECT * FROM baselines")}
    database.executemany(
        "DELETE FROM baselines WHERE person = ?", [(key,) for key in kept.keys() - state.people]
    )
    baselines = {}
    for person_id, person in state.people.items():
        template, since_s, until_s, scores = row = kept.get(person_id, (None, 0.0, None, None))
        if template != person.template:
            added_s = max((clip.added_at.timestamp() for clip in person.clips), default=0.0)
            # A template without new recordings comes from a new pack, whose scores have another scale.
            rebuilt = template is not None and added_s <= since_s
            latest = _scores(database, person_id, 0, "DESC", 1) if rebuilt else []
            since_s, until_s, scores = max([added_s, *(time_s for time_s, _ in latest)]), None, None
        if (
            scores is None
            and len(first := _scores(database, person_id, since_s, "ASC", BASELINE_ATTEMPTS))
            == BASELINE_ATTEMPTS
        ):
            until_s, scores = first[-1][0], json.dumps([fused for _, fused in first])
        if (new := (person.template, since_s, until_s, scores)) != row:
            database.execute("REPLACE INTO baselines VALUES (?, ?, ?, ?, ?)", (person_id, *new))
        if scores and until_s:
            baselines[person_id] = until_s, json.loads(scores)
    return baselines


def _scores(
    database: sqlite3.Connection, person_id: str, after_s: float, order: str, count: int
) -> list[tuple[float, float]]:
    return database.execute(
        "SELECT time_s, fused FROM records WHERE person = ? AND time_s > ? AND fused IS NOT NULL "
        f"ORDER BY time_s {order} LIMIT ?",
        (person_id, after_s, count),
    ).fetchall()
