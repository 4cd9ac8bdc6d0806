from itertools import product
from string import ascii_lowercase

import pytest
from click.testing import CliRunner

from doorward_trainer.cli import main
from doorward_trainer.evaluation.score_files import read_scores
from doorward_trainer.manifest import count_trials, read_manifest
from doorward_trainer.protocols import lausanne

FACES = ("--face", "{person}/{person}_{session}_{shot}.ppm")
VOICES = ("--voice", "{person}/{person}_{session}_{sentence}.wav")


@pytest.fixture
def generate(tmp_path):
    """Make empty files, run a generator on them, and return its output and the manifest's rows, if any."""

    def run(files, kind, *options):
        for name in files:
            (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "set" / name).touch()
        out = tmp_path / "lists" / f"{kind}.csv"
        result = CliRunner().invoke(
            main, ["manifest", kind, str(tmp_path / "set"), "--out", str(out), *options]
        )
        assert out.exists() or result.exit_code
        return result.output, None if result.exit_code else read_manifest(out)

    return run


@pytest.mark.parametrize(
    ("protocol", "enrolment", "dev_genuine", "advice"),
    [
        ("I", ["1_1", "2_1", "3_1"], 600, ""),
        ("II", ["1_1", "1_2", "2_1", "2_2"], 400, ""),
        ("c1", ["1_1", "2_1", "3_1"], 600, "--experts egm,hmm"),
        ("C2", ["1_1", "2_1", "3_1"], 600, "--experts egm,sphericity,hmm"),
        ("C3", ["1_1", "1_2", "2_1", "2_2"], 400, "--experts egm,sphericity"),
    ],
)
def test_lausanne(generate, protocol, enrolment, dev_genuine, advice):
    files = ["003/003_1_1.ppm", "003/003_1_4.wav"]
    output, rows = generate(files, "xm2vts", "--protocol", protocol, *FACES, *VOICES)
    assert count_trials(rows, "test") == (400, 112_000)
    assert count_trials(rows, "dev") == (dev_genuine, 40_000)
    assert [row.face.stem[4:] for row in rows if (row.person, row.role) == ("003", "enrol")] == enrolment
    assert rows[1].voice.is_file()
    assert len({row.person for row in rows}) == 295
    assert "2,359 files are missing" in output
    assert output.strip().endswith(advice)


def test_lausanne_subjects_are_those_of_the_public_score_files(data):
    tables = [read_scores(data / f"xm2vts-{part}.csv") for part in ("dev", "test")]
    assert {int(name) for table in tables for name in table.claims} == set(lausanne.CLIENTS)
    assert set(map(int, tables[0].people[tables[0].impostor])) == set(lausanne.DEV_IMPOSTORS)


def test_m2vts(generate):
    subjects = ["".join(pair) for pair in product("ab", ascii_lowercase)][:37]
    endings = ("v.avi", "v.wav", "m.avi")
    files = [f"{name}/{name}_0{shot}_{end}" for name, shot, end in product(subjects, range(1, 6), endings)]
    _, rows = generate(files, "m2vts", "--impostor", "AC")
    assert count_trials(rows, "test") == count_trials(rows, "dev") == (36, 1296)
    assert [row.role for row in rows if row.person == "aa"] == ["enrol", "enrol", "enrol", "dev", "test"]
    assert [row.role for row in rows if row.person == "ac"] == ["dev", "test"]
    assert (rows[0].face.name, rows[0].voice.name, len(rows[0].words)) == ("aa_01_v.avi", "aa_01_v.wav", 10)


def test_speech_commands(generate):
    files = ["seven/ab_nohash_0.wav", "seven/ab_nohash_1.wav", "zero/cd_nohash_0.wav", "cat/ab_nohash_0.wav"]
    _, rows = generate([*files, "zero/._cd_nohash_0.wav"], "speech-commands", "--takes", "1")
    assert [(row.role, row.person, row.words) for row in rows] == [
        ("background", "ab", ("7",)),
        ("background", "cd", ("0",)),
    ]


def test_audiomnist_as_the_background_of_a_folder_for_each_person(generate, tmp_path):
    generate(["01/3_01_10.wav", "01/3_01_2.wav"], "audiomnist", "--takes", "1")
    for path in (tmp_path / "set" / "01").iterdir():
        path.rename(path.with_suffix(".moved"))
    (tmp_path / "set" / "01" / "b.txt").write_text("1 2\n")
    files = ["01/a_4-7-2.mp4", "01/b.jpg", "01/b.wav", "01/take-1-2.mov", "Zoë/day/2.png", "Zoë/day/10.png"]
    _, rows = generate(
        files, "folders", "--enrol", "1", "--background", tmp_path / "lists" / "audiomnist.csv"
    )
    assert [
        (row.role, row.person, row.face and row.face.name, row.voice and row.voice.name, "".join(row.words))
        for row in rows
    ] == [
        ("enrol", "01", "a_4-7-2.mp4", "a_4-7-2.mp4", "472"),
        ("test", "01", "b.jpg", "b.wav", "12"),
        ("enrol", "01", "take-1-2.mov", None, ""),
        ("enrol", "Zoë", "2.png", None, ""),
        ("test", "Zoë", "10.png", None, ""),
        ("background", "audiomnist-01", None, "3_01_2.wav", "3"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["xm2vts", "--protocol", "I", *FACES], "No file like"),
        (["xm2vts", "--protocol", "C1", *FACES], "needs both"),
        (["xm2vts", "--protocol", "I", "--face", "{id}.png"], "may hold only"),
        (["xm2vts", "--protocol", "I", "--face", "{person}.png"], "the same file"),
        (["m2vts"], "Convert the database's"),
        (["speech-commands"], "no files like seven/"),
        (["speech-commands", "--digits", "un,deux"], "ten different names"),
        (["audiomnist"], "no files like 7_"),
        (["folders"], "hello.wav is not known"),
    ],
)
def test_refusals(generate, arguments, message):
    output, rows = generate(["ann/hello.wav"], *arguments)
    assert message in output
    assert rows is None


def test_a_manifest_is_never_overwritten(generate):
    generate(["ann/1.png"], "folders")
    assert "already exists" in generate([], "folders")[0]
