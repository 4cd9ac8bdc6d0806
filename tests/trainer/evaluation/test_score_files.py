import numpy as np
import pytest

from doorward.errors import DoorwardError
from doorward_trainer.evaluation.score_files import ScoreLine, read_scores, write_scores


def test_scores_have_the_fixed_columns_and_read_back(tmp_path):
    path = tmp_path / "scores.csv"
    write_scores(
        path,
        [
            ScoreLine(row=1, person="=x", claim="=x", scores={"hmm": -1 / 3}, fused=1e-20, live=True),
            ScoreLine(row=1, person="=x", claim="b", reason="not-enrolled", cpu_ms=2.5),
            ScoreLine(row=2, person="b", attack="+replay", claim="b", scores={"hmm": 2.0}, matched=True),
        ],
    )
    assert path.read_text().splitlines()[:3] == [
        "row,person,attack,claim,egm,embedding,sphericity,hmm,lips,fused,"
        "matched,identified,challenge,live,accepted,reason,cpu_ms",
        "1,'=x,,'=x,,,,-0.3333333333333333,,1e-20,0,0,,1,0,,",
        "1,'=x,,b,,,,,,,0,0,,,0,not-enrolled,2.5",
    ]
    table = read_scores(path)
    assert (list(table.people), list(table.attacks)) == (["=x", "=x", "b"], ["", "", "+replay"])
    assert (list(table.genuine), list(table.impostor)) == ([True, False, False], [False, True, False])
    assert list(table.systems) == ["hmm", "fused"]
    np.testing.assert_array_equal(table.experts["hmm"], [-1 / 3, np.nan, 2])
    np.testing.assert_array_equal(table.decisions["live"], [1, np.nan, np.nan])


def test_a_column_of_text_is_no_expert(tmp_path):
    (tmp_path / "s.csv").write_text("person,claim,file,Face\na,a,1.wav,1e-3\na,b,2.wav,2E5\n")
    table = read_scores(tmp_path / "s.csv")
    assert (list(table.experts), table.ignored) == (["Face"], ("file",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person,claim,cpu_ms\na,a,1", "no column of scores"),
        ("person,claim,face\n3,3.0,1", "'3.0' looks like '3'"),
        ("person,claim,face\na,a,(1.5)", r"line 2: '\(1.5\)' in `face`"),
    ],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(DoorwardError, match=message):
        read_scores(tmp_path / "s.csv")
