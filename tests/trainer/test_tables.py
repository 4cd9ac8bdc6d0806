import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.errors import DoorwardError
from doorward_trainer import tables
from doorward_trainer.tables import read_table

PLAIN = "person,claim,face\nZoë,Zoë,1.5\nbob,Zoë,-0.25\nbob,bob,\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")

SAME = {
    "plain": PLAIN.encode(),
    "semicolons and decimal commas": GERMAN.encode(),
    "quoted decimal commas": PLAIN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"').encode(),
    "byte-order mark and CRLF": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": PLAIN.replace("\n", "\r").encode(),
    "UTF-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "letter case and spaces": PLAIN.replace("person,claim,face", " Person, CLAIM ,Face").encode(),
    "title and blank rows": f'sep=;\nScores, "final";;\n;;\n{GERMAN}\n;;\n'.encode(),
    "empty columns": PLAIN.replace("\n", ",,\n").encode(),
    "pandas index": ",person,claim,face\n0,Zoë,Zoë,1.5\n1,bob,Zoë,-0.25\n2,bob,bob,NaN\n".encode(),
    "joined files": PLAIN.replace("bob,bob", "# day 2\nperson,claim,face\nbob,bob").encode(),
    "short last row": PLAIN.removesuffix(",\n").encode(),
    "typographic minus": PLAIN.replace("-", "\u2212").encode(),
    "decomposed accents": PLAIN.replace("ë", "e\u0308", 1).encode(),
}

REFUSED = {
    "line 2: the text is not UTF-8": PLAIN.encode("cp1252"),
    "line 2: a value stands in a column that has no name": PLAIN.replace("1.5", "1,5").encode(),
    "line 2: the comma in '1,5'": GERMAN.replace("0,25", "0.25").encode(),
    "line 2: the comma in '1,234' may mark decimals or thousands": b'person,claim,face\na,a,"1,234"\n',
    "line 3: '#DIV/0!' in `face`": PLAIN.replace("-0.25", "#DIV/0!").encode(),
    "line 3: 'inf' in `face`": PLAIN.replace("-0.25", "inf").encode(),
    "line 3: unexpected end of data": PLAIN.replace("bob,Z", '"bob,Z').encode(),
    "line 4: `person` is empty": PLAIN.replace("bob,bob", ",bob").encode(),
    "line 2: `person` is longer": PLAIN.replace("Zoë", "x" * 201).encode(),
    "line 2: found no column named `claim`": b"Title\nperson,face\na,1\n",
    "line 1: found no column named `person` or `claim`": b"",
    "two columns are named `face`": b"person,claim,face,Face\na,a,1,2\n",
    "no rows": b"person,claim,face\n",
    "is a workbook": b"PK\x03\x04rest",
    "not a text file": b"RIFF\0\0\0\0WAVE",
}


def read(folder, content):
    path = folder / "table.csv"
    path.write_bytes(content)
    table = read_table(path, ("person", "claim"))
    return table.names("person"), table.numbers("face") if "face" in table.cells else None


@pytest.mark.parametrize("form", SAME)
def test_spreadsheet_forms_give_the_same_table(tmp_path, form):
    people, scores = read(tmp_path, SAME[form])
    assert people == ["Zoë", "bob", "bob"]
    np.testing.assert_array_equal(scores, [1.5, -0.25, np.nan])


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_file_line_and_cause(tmp_path, message):
    with pytest.raises(DoorwardError, match=f"table.csv.*{message}"):
        read(tmp_path, REFUSED[message])


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 2)
    with pytest.raises(DoorwardError, match="the limit"):
        read(tmp_path, PLAIN.encode())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DoorwardError, match=r"nowhere\.csv cannot be read"):
        read_table(tmp_path / "nowhere.csv", ("person",))


@given(st.integers(0, len(PLAIN)), st.binary(max_size=4) | st.text('",;\r\n\t #', max_size=4).map(str.encode))
def test_damage_gives_a_table_or_a_message(tmp_path_factory, position, damage):
    content = PLAIN.encode()
    try:
        people, _ = read(tmp_path_factory.getbasetemp(), content[:position] + damage + content[position:])
    except DoorwardError as error:
        people = [str(error).partition("table.csv")[2]]
    assert people
    assert all(people)
