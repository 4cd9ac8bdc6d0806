"""`doorward evaluate`, `train` and `explain` as users call them, on a few real recordings."""

import csv

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner
from PIL import Image

from doorward.formats.pack import Pack
from doorward.verify.evidence import EXPERTS
from doorward_trainer.cli import main
from doorward_trainer.evaluation.trials import Bench

COLUMNS = ("role", "person", "face", "voice", "words", "attack", "claims")


@pytest.fixture(scope="module", autouse=True)
def _private_cache(tmp_path_factory, networks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOORWARD_MODELS", str(networks.folder))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def public(data, name, *, most=None, **wanted):
    rows = [row for row in read(data / f"{name}.csv") if all(row[key] in wanted[key] for key in wanted)]
    return [row | {key: data / row[key] for key in ("face", "voice") if row[key]} for row in rows[:most]]


def run(command, folder, rows, *options, out="out"):
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
    arguments = [command, folder / "manifest.csv", "--out", folder / out, *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def evaluate(folder, rows, *options):
    result = run("evaluate", folder, rows, *options)
    assert result.exit_code == 0, result.output
    return read(folder / "out" / "scores.csv")


def without(line, *columns):
    return {column: cell for column, cell in line.items() if column not in columns}


def faces(data, role, count):
    return public(data, "orl", role=[role], person=[f"o{number:02}" for number in range(1, count + 1)])


@pytest.fixture(scope="module")
def grid_rows(data):
    attacks = ("replay", "photo", "dubbed", "other-face", "other-voice")
    return [
        *public(data, "grid", role=["enrol"]),
        *public(data, "grid", role=["test"], person=["s1"], attack=[""], most=4),
        *public(data, "grid", person=["s2"], most=1),
        *(row for attack in attacks for row in public(data, "grid", attack=[attack], most=1)),
    ]


def test_the_door_accepts_its_resident_and_no_stranger_or_attack(tmp_path, grid_rows):
    lines = evaluate(tmp_path, grid_rows)
    genuine, (stranger, replay, photo, dubbed, other_face, other_voice) = lines[:4], lines[4:]
    assert all(line[expert] for line in genuine for expert in (*EXPERTS, "fused", "cpu_ms"))
    assert [line["matched"] + line["identified"] for line in genuine] == ["11"] * 4
    assert sum(line["reason"] == "granted" and line["accepted"] == "1" for line in genuine) >= 3
    assert [line["accepted"] for line in lines[4:]] == ["0"] * 6
    assert stranger["matched"] == other_face["matched"] == other_voice["matched"] == "0"
    assert replay["challenge"] == photo["live"] == dubbed["live"] == "0"
    assert "replay" in (tmp_path / "out" / "report.html").read_text()


def test_explain_draws_an_attempt(tmp_path, grid_rows):
    result = run("explain", tmp_path, grid_rows, "--row", 8, out="why.png")
    assert "Row 8 as s1: no-match" in result.output
    assert (np.asarray(Image.open(tmp_path / "why.png").convert("RGB")) == (255, 212, 0)).all(
        axis=2
    ).sum() > 100
    assert "no data row 99" in run("explain", tmp_path, grid_rows, "--row", 99, out="why.png").output


def test_a_photo_can_match_but_never_opens_the_door(tmp_path, data):
    lines = evaluate(tmp_path, faces(data, "enrol", 2) + faces(data, "test", 1))
    assert [line["matched"] for line in lines[::2]].count("1") >= 5
    assert [line["matched"] for line in lines[1::2]] == ["0"] * 7
    assert {
        (line["accepted"], line["reason"], line["hmm"], line["challenge"], line["live"]) for line in lines
    } == {("0", "no-video", "", "", "")}


def test_scores_depend_on_no_other_person_and_no_other_test_row(tmp_path, data):
    def lines_of(people, most):
        enrolled = public(data, "chimeric-clean", role=["enrol"], person=people)
        tests = public(data, "chimeric-clean", role=["test"], person=["a11"], most=most)
        return evaluate(tmp_path, [*enrolled, *reversed(tests)], "--no-cache")

    (alone,), among_others = lines_of(["a11"], 1), lines_of(["a11", "a12", "a13"], 3)[-3]
    for column in ("egm", "embedding", "sphericity", "hmm", "fused"):
        assert float(alone[column]) == pytest.approx(float(among_others[column]), abs=1e-3)


def test_bad_rows_get_lines_and_a_message_and_stop_nothing(tmp_path, data):
    Image.new("RGB", (200, 200), "grey").save(tmp_path / "wall.png")
    (tmp_path / "cut.mp4").write_bytes((data / "grid/attempts/s2-0.mp4").read_bytes()[:2000])
    bad = [{"role": "test", "person": "o01", "face": name} for name in ("wall.png", "cut.mp4", "missing.jpg")]
    rows = [{"role": "enrol", "person": "=wall", "face": "wall.png"}, *faces(data, "enrol", 1), *bad]
    result = run("evaluate", tmp_path, rows + faces(data, "test", 1)[:1])
    for expected in ("=wall could not be enrolled", "no face was found", "cut.mp4", "missing.jpg"):
        assert expected in result.output
    lines = read(tmp_path / "out" / "scores.csv")
    assert [line["reason"] for line in lines[1::2]] == [
        "no-face",
        "unreadable-file",
        "unreadable-file",
        "no-video",
    ]
    assert [bool(line["fused"]) for line in lines] == [False] * 7 + [True]


def test_a_spoilt_medium_is_no_way_round_its_floor(tmp_path, data):
    Image.new("RGB", (200, 200), "black").save(tmp_path / "dark.png")
    (attempt,) = public(data, "chimeric-clean", role=["test"], person=["a11"], most=1)
    enrolled = public(data, "chimeric-clean", role=["enrol"], person=["a11"])
    whole, spoilt = evaluate(tmp_path, [*enrolled, attempt, attempt | {"face": "dark.png"}])
    assert (whole["matched"], spoilt["matched"], spoilt["identified"]) == ("1", "0", "0")


def test_a_second_run_comes_from_the_cache(tmp_path, data, monkeypatch):
    rows = faces(data, "enrol", 2) + faces(data, "test", 2)
    first = evaluate(tmp_path, rows, "--recipe", "paper")
    monkeypatch.setattr(Bench, "_observe", pytest.fail)
    monkeypatch.setattr(Bench, "_enrol_afresh", pytest.fail)
    second = evaluate(tmp_path, rows, "--recipe", "paper")
    assert [without(line, "cpu_ms") for line in first] == [without(line, "cpu_ms") for line in second]
    assert {line["embedding"] for line in first} == {""}


def test_dev_rows_fit_the_fusion_and_claims_limit_the_lines(tmp_path, data):
    tests = faces(data, "test", 5)
    common = [*faces(data, "enrol", 5), *(row | {"claims": "o02 o01"} for row in tests[::7])]
    plain = evaluate(tmp_path, common)
    fitted = evaluate(tmp_path, common + [row | {"role": "dev"} for at, row in enumerate(tests) if at % 7])
    assert [line["claim"] for line in plain] == ["o02", "o01"] * 5
    assert [line["egm"] for line in plain] == [line["egm"] for line in fitted]
    assert all(one["fused"] != other["fused"] for one, other in zip(plain, fitted, strict=True))
    assert len(read(tmp_path / "out" / "dev-scores.csv")) == 30 * 5


def test_train_refits_the_media_it_is_given_and_exports_the_fusions(tmp_path, data):
    background = [row | {"role": "background"} for row in faces(data, "enrol", 12)]
    result = run("train", tmp_path, background, "--recipe", "paper")
    assert result.exit_code == 0, result.output
    pack, shipped = Pack.read(tmp_path / "out" / "doorward.pack"), Pack.shipped("paper")
    assert not np.array_equal(pack.parts["face-trials"]["egm"], shipped.parts["face-trials"]["egm"])
    assert np.array_equal(pack.parts["voice-trials"]["hmm"], shipped.parts["voice-trials"]["hmm"])
    for method in ("bayes", "svm-poly"):
        model = onnxruntime.InferenceSession(tmp_path / "out" / f"{method}.onnx")
        (stranger, resident), *_ = model.run(None, {"scores": np.float32([[-3] * 4, [3] * 4])})
        assert stranger < 0 < resident


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [("train", (), "nothing to train on"), ("evaluate", ("--experts", "iris"), "--experts has no 'iris'")],
)
def test_wrong_requests_name_the_cure(tmp_path, data, command, options, message):
    result = run(command, tmp_path, faces(data, "enrol", 1) + faces(data, "test", 1), *options)
    assert (result.exit_code, message in result.output) == (1, True)
    assert not list((tmp_path / "out").iterdir())
