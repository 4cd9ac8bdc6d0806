"""All fusion methods, fitted on one score file and applied to it and to another."""

from dataclasses import dataclass, replace

import numpy as np

from doorward.arrays import Floats
from doorward.errors import DoorwardError
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.evaluation.score_files import ScoreTable
from doorward_trainer.fusion import METHODS, to_onnx
from doorward_trainer.fusion.base import MIN_TRIALS_OF_A_KIND
from doorward_trainer.fusion.default import MAX_EXPERTS
from doorward_trainer.fusion.svm import PENALTIES, SvmFusion

# An expert that does this much worse than chance gives distances, where lower is more alike.
REVERSED_EER = 0.6


@dataclass(frozen=True)
class Comparison:
    dev: ScoreTable  # both with a fusion for each method
    test: ScoreTable
    models: dict[str, bytes]  # ONNX, by method
    notes: list[str]  # what the user should know about how the files were read


def compare(dev: ScoreTable, test: ScoreTable) -> Comparison:
    """Nothing in `test` shapes a model."""
    _check(dev, test)
    names = list(dev.experts)
    notes = [f"The models take the experts in this order: {', '.join(names)}."]
    notes += [f"`{name}` holds text, so it is not an expert." for name in dev.ignored]
    signs = np.ones(len(names))
    for index, (name, scores) in enumerate(dev.experts.items()):
        genuine, impostor = (kind[~np.isnan(kind)] for kind in dev.split(scores))
        if not (genuine.size and impostor.size):
            notes.append(f"`{name}` lacks genuine or impostor scores in {dev.path.name}, so it is unused.")
        elif eer(genuine, impostor) > REVERSED_EER:
            signs[index] = -1
            notes.append(f"`{name}` is lower for genuine trials, so it is negated, in the models too.")

    matrices = [_matrix(table, names) * signs for table in (dev, test)]
    usable = dev.genuine | dev.impostor
    fitted = {name: make().fit(matrices[0][usable], dev.genuine[usable]) for name, make in METHODS.items()}
    notes += [
        f"{name} did not converge with the paper's C, so it has C = {fusion.machine_.C:g}."
        for name, fusion in fitted.items()
        if isinstance(fusion, SvmFusion) and PENALTIES[0] != fusion.machine_.C
    ]
    labels = [f"{name} (expert)" if name.lower() in METHODS else name for name in names]
    dev, test = (
        replace(
            table,
            experts=dict(zip(labels, matrix.T, strict=True)),
            fusions={name: fusion.decision_function(matrix) for name, fusion in fitted.items()},
            decisions={},  # they came from another fusion
        )
        for table, matrix in zip((dev, test), matrices, strict=True)
    )
    return Comparison(dev, test, {name: to_onnx(fusion, signs) for name, fusion in fitted.items()}, notes)


def _matrix(table: ScoreTable, names: list[str]) -> Floats:
    columns = {name.lower(): scores for name, scores in table.experts.items()}
    return np.column_stack([columns[name.lower()] for name in names])


def _check(dev: ScoreTable, test: ScoreTable) -> None:
    for table, other in ((dev, test), (test, dev)):
        for name in table.experts:
            if name.lower() not in map(str.lower, other.experts):
                raise DoorwardError(
                    f"{other.path} has no column of scores named `{name}`, but {table.path} has. "
                    "Give both files the same experts."
                )
    if len(dev.experts) > MAX_EXPERTS:
        raise DoorwardError(f"{dev.path} has {len(dev.experts)} experts. Keep at most {MAX_EXPERTS}.")
    for table, fewest in ((dev, MIN_TRIALS_OF_A_KIND), (test, 1)):
        scored = ~np.isnan(_matrix(table, list(table.experts))).all(axis=1)
        genuine, impostor = (table.genuine & scored).sum(), (table.impostor & scored).sum()
        if min(genuine, impostor) < fewest:
            raise DoorwardError(
                f"{table.path} has {genuine} genuine and {impostor} impostor trials with scores, and needs "
                f"at least {fewest} of each. A trial is genuine if `person` equals `claim`. Attacks do not "
                "count."
            )
