import csv
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

from doorward_trainer.cli import main
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.evaluation.score_files import read_scores
from doorward_trainer.fusion import METHODS
from doorward_trainer.fusion.comparison import compare


def fuse(dev, test, out):
    return CliRunner().invoke(main, ["fuse", str(dev), str(test), "--out", str(out)])


def results(out):
    with (out / "results.csv").open(newline="") as file:
        return {line.pop("method"): line for line in csv.DictReader(file)}


def write(path, seed, header="person,claim,=distance,mlp,lips,attack", extra=""):
    random = np.random.default_rng(seed)
    lines = [
        f"{person},{claim},{900 - 40 * (person == claim) + random.normal(0, 10)},"
        f"{3 * (person == claim) + random.normal()},,\n"
        for person, claim, _ in np.ndindex(4, 4, 8)
    ]
    path.write_text(f"{header}\n{''.join(lines)}{extra}")
    return path


def test_default_beats_both_xm2vts_experts_and_the_docs_say_so(data, tmp_path):
    assert fuse(data / "xm2vts-dev.csv", data / "xm2vts-test.csv", tmp_path).exit_code == 0
    found = results(tmp_path)
    assert list(found) == ["expert_a", "expert_b", *METHODS]
    assert float(found["default"]["eer"]) < min(float(found[f"expert_{name}"]["eer"]) for name in "ab")
    figures = " | ".join(f"{float(value):.2f}" for value in found["default"].values())
    assert f"`default` | {figures} |" in (Path(__file__).parents[3] / "docs" / "fusion.md").read_text()


def test_distances_awkward_names_and_an_empty_expert(tmp_path):
    dev, test = write(tmp_path / "dev.csv", 0), write(tmp_path / "test.csv", 1)
    run = fuse(dev, test, tmp_path / "out")
    assert "`=distance` is lower for genuine trials" in run.output
    assert "`lips` lacks genuine or impostor scores" in run.output
    found = results(tmp_path / "out")
    assert list(found) == ["'=distance", "mlp (expert)", *METHODS]
    assert float(found["'=distance"]["eer"]) < 10
    table = read_scores(test)
    raw = np.column_stack(list(table.experts.values())).astype(np.float32)
    for method in METHODS:
        (fused,) = onnxruntime.InferenceSession(tmp_path / "out" / f"{method}.onnx").run(
            None, {"scores": raw}
        )
        assert 100 * eer(*table.split(fused)) == pytest.approx(float(found[method]["eer"]), abs=1e-3)


def test_neither_test_trials_nor_attacks_shape_a_model(tmp_path):
    plain, other = (read_scores(write(tmp_path / "scores.csv", seed)) for seed in (0, 1))
    attacked = read_scores(write(tmp_path / "scores.csv", 0, extra="1,1,2000,-9,,replay\n" * 20))
    assert compare(plain, plain).models == compare(attacked, other).models


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person,claim,=distance,mlp\na,a,1,1\na,b,0,0", "no column of scores named `lips`"),
        ("person,claim,=distance,MLP,lips\na,b,1,1,1", "0 genuine and 1 impostor trials"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, text, message):
    (tmp_path / "test.csv").write_text(text)
    run = fuse(write(tmp_path / "dev.csv", 0), tmp_path / "test.csv", tmp_path / "out")
    assert (run.exit_code, message in run.output, "test.csv" in run.output) == (1, True, True)
    assert not (tmp_path / "out").exists()


def test_a_score_file_is_never_overwritten(tmp_path):
    scores = write(tmp_path / "results.csv", 0)
    assert "is one of the score files" in fuse(scores, scores, tmp_path).output
    assert scores.read_text().startswith("person,claim")
