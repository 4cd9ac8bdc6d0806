from dataclasses import replace

import pytest

from doorward.errors import DoorwardError
from doorward_trainer.manifest import Row, count_trials, read_manifest, write_manifest


def read(folder, text):
    (folder / "m.csv").write_text(text, encoding="utf-8")
    return read_manifest(folder / "m.csv")


def test_a_spreadsheets_manifest_with_files_that_do_not_exist(tmp_path):
    rows = read(
        tmp_path,
        "Door trial\n\nRole;Person;Voice;Face;Words;Attack;Claims;Notes\n"
        "Enroll;ann;a\\1.wav;;4, 7;;;quiet day\n;;;\nTEST;ann;;2.png;;photo;ann  bob ann\n",
    )
    assert rows == [
        Row(1, "enrol", "ann", None, tmp_path / "a" / "1.wav", ("4", "7")),
        Row(2, "test", "ann", tmp_path / "2.png", None, (), "photo", ("ann", "bob")),
    ]


def test_only_background_rows_may_hold_other_words(tmp_path):
    assert read(tmp_path, "role,person,voice,words\nbackground,a,a.wav,Enter 5")[0].words == ("enter", "5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("role,person,face\n\ntrain,a,a.png", "line 3: the role 'train' is unknown"),
        ("role,person,voice,words\ntest,a,a.wav,472", "line 2: `words` is '472'"),
        ("role,person,face\nenrol,Ann,1.png\ntest,ann,2.png", "line 3: 'ann' looks like 'Ann' on line 2"),
        ("role,person,face,claims\nenrol,7,1.png\ntest,7,2.png,007 8", "line 3: '007' looks like '7'"),
        ("role,person,face,claim\ntest,a,a.png,a", "a column `claim` but no `claims`"),
        ("role,person,photo\ntest,a,a.png", "neither a `face` nor a `voice`"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(DoorwardError, match=message):
        read(tmp_path, text)


def test_a_written_manifest_reads_back(tmp_path):
    row = Row(1, "test", "=x", tmp_path / "=x" / "a, b.mp4", None, ("0", "1"), "@replay", ("=x", "y"))
    write_manifest(tmp_path / "m.csv", [row, replace(row, number=2, claims=())])
    assert read_manifest(tmp_path / "m.csv") == [row, replace(row, number=2, claims=())]
    assert ",=" not in (tmp_path / "m.csv").read_text()


def test_trial_counts_of_a_public_manifest(data):
    assert count_trials(read_manifest(data / "orl.csv"), "test") == (40 * 7, 40 * 7 * 39)
