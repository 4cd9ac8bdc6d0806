"""Score files: one line for each trial, which is one recording claiming one identity."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Bools, Floats
from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.spreadsheet import Cell, encode_csv
from doorward.verify.evidence import EXPERTS
from doorward_trainer.tables import Table, read_table

DECISIONS = ("matched", "identified", "challenge", "live", "accepted")
COLUMNS = ("row", "person", "attack", "claim", *EXPERTS, "fused", *DECISIONS, "reason", "cpu_ms")

Strings = NDArray[np.str_]


@dataclass(frozen=True, kw_only=True)
class ScoreLine:
    """A line of `scores.csv`. None is an empty cell."""

    row: int
    person: str
    attack: str = ""
    claim: str
    scores: Mapping[str, float] = field(default_factory=dict)  # by expert, for those present
    fused: float | None = None
    matched: bool = False
    identified: bool = False
    challenge: bool | None = None
    live: bool | None = None
    accepted: bool = False
    reason: str = ""
    cpu_ms: float | None = None


@dataclass(frozen=True)
class ScoreTable:
    """Every array is (trials,). NaN is an absent score or decision."""

    path: Path
    people: Strings
    claims: Strings
    attacks: Strings  # empty but for an attack
    experts: Mapping[str, Floats]
    fusions: Mapping[str, Floats]  # the last is the one that a door would run
    attempts: Strings | None  # equal for the trials of one recording, if the file says which they are
    decisions: Mapping[str, Floats]  # those of DECISIONS that the file has, as 1 or 0
    reasons: Strings
    ignored: tuple[str, ...] = ()  # columns of text

    @cached_property
    def genuine(self) -> Bools:
        return np.asarray((self.people == self.claims) & (self.attacks == ""))

    @cached_property
    def impostor(self) -> Bools:
        return np.asarray((self.people != self.claims) & (self.attacks == ""))

    @cached_property
    def attack(self) -> Bools:
        """The trials in which an attack claims the person whom it imitates."""
        return np.asarray((self.people == self.claims) & (self.attacks != ""))

    @property
    def systems(self) -> dict[str, Floats]:
        """The experts and fusions that have any scores."""
        named = {**self.experts, **self.fusions}
        return {name: scores for name, scores in named.items() if not np.isnan(scores).all()}

    def split(self, scores: Floats) -> tuple[Floats, Floats]:
        """The genuine and the impostor scores, without attacks."""
        return scores[self.genuine], scores[self.impostor]


def write_scores(path: Path, lines: Iterable[ScoreLine]) -> None:
    def cells(line: ScoreLine) -> list[Cell]:
        return [line.scores.get(name) if name in EXPERTS else getattr(line, name) for name in COLUMNS]

    write_atomically(path, encode_csv(chain([COLUMNS], map(cells, lines))), mode=0o644)


def read_scores(path: Path) -> ScoreTable:
    """Any column of numbers is an expert, except those that `scores.csv` has for other things."""
    table = read_table(path, required=("person", "claim"))
    people, claims = table.names("person"), table.names("claim")
    table.check_spellings(chain(enumerate(people), enumerate(claims)))
    others = [column for column in table.cells if column in EXPERTS or column not in COLUMNS]
    ignored = [column for column in others if table.holds_words(column)]
    experts = {table.headings[column]: table.numbers(column) for column in others if column not in ignored}
    if not experts:
        raise DoorwardError(f"{path} has no column of scores. Add one for each expert.")
    return ScoreTable(
        path=path,
        people=np.array(people),
        claims=np.array(claims),
        attacks=np.array(table.names("attack", required=False)),
        experts=experts,
        fusions={"fused": table.numbers("fused")} if "fused" in table.cells else {},
        attempts=np.array(table.names("row", required=False)) if any(table.cells.get("row", ())) else None,
        decisions={name: _truths(table, name) for name in DECISIONS if name in table.cells},
        reasons=np.array(table.names("reason", required=False)),
        ignored=tuple(table.headings[column] for column in ignored),
    )


def _truths(table: Table, column: str) -> Floats:
    meanings = {"1": 1.0, "1.0": 1.0, "true": 1.0, "0": 0.0, "0.0": 0.0, "false": 0.0}
    return np.array([meanings.get(cell.lower(), np.nan) for cell in table.cells[column]])
