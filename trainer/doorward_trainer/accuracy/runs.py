"""Evaluations of the public manifests, each run once however many tables use it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from doorward.formats.pack import Recipe
from doorward_trainer.evaluation.degradation import Degradation
from doorward_trainer.evaluation.run import prepare, score_table, with_role
from doorward_trainer.evaluation.score_files import ScoreTable
from doorward_trainer.evaluation.setup import Setup
from doorward_trainer.evaluation.trials import Bench
from doorward_trainer.manifest import Row, read_manifest


@dataclass(frozen=True)
class System:
    recipe: Recipe = "default"
    experts: str | None = None
    method: str | None = None
    background: bool = True


def _every_row(_: Row) -> bool:
    return True


class Runs:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self._scratch = data, scratch
        self._benches: dict[tuple[str, System], Bench] = {}
        self._tables: dict[object, ScoreTable] = {}

    def table(
        self,
        manifest: str,
        system: System,
        degradation: Degradation | None = None,
        keep: Callable[[Row], bool] = _every_row,
    ) -> ScoreTable:
        key = (manifest, system, degradation, keep)
        if key not in self._tables:
            rows = read_manifest(self.data / f"{manifest}.csv")
            if (manifest, system) not in self._benches:
                setup = Setup.choose(recipe=system.recipe, experts=system.experts, method=system.method)
                used = [row for row in rows if system.background or row.role != "background"]
                self._benches[manifest, system] = prepare(used, setup).bench
            bench = replace(self._benches[manifest, system], degradation=degradation)
            outcomes = bench.attempt([row for row in with_role(rows, "test") if keep(row)], manifest)
            self._tables[key] = score_table(outcomes, self._scratch / "scores.csv")
        return self._tables[key]
