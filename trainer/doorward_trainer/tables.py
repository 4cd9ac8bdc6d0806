"""The one reader of users' tables: CSV as programs, people and spreadsheets write it."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from doorward.arrays import Floats
from doorward.errors import DoorwardError
from doorward.spreadsheet import cell_text

MAX_BYTES = 200 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 100
MAX_NAME_CHARACTERS = 200
MAX_ROWS_ABOVE_HEADER = 50

_DELIMITERS = ",;\t|"
_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_WORD = re.compile(r"[^\W\d_eE]")  # a letter that is not an exponent's
_MAY_BE_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")
_SAVE_AS_CSV = 'Save it as "CSV UTF-8".'


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    headings: dict[str, str]  # each column's name in lower case -> as the file spells it
    cells: dict[str, Sequence[str]]  # by column, stripped of surrounding space
    lines: list[int]  # each row's line in the file

    def fail(self, row: int, problem: str) -> NoReturn:
        raise DoorwardError(f"{self.path}, line {self.lines[row]}: {problem}")

    def text(self, column: str) -> list[str]:
        """Empty for every row if there is no such column."""
        return [cell_text(cell) for cell in self.cells.get(column, [""] * len(self.lines))]

    def names(self, column: str, *, required: bool = True) -> list[str]:
        names = [unicodedata.normalize("NFC", name) for name in self.text(column)]
        for row, name in enumerate(names):
            if required and not name:
                self.fail(row, f"`{column}` is empty. Fill it in, or delete the row.")
            if len(name) > MAX_NAME_CHARACTERS:
                self.fail(row, f"`{column}` is longer than {MAX_NAME_CHARACTERS} characters. Shorten it.")
        return names

    def check_spellings(self, names: Iterator[tuple[int, str]]) -> None:
        """Refuse `Ann` beside `ann`, or `7` beside `007`: a guess either way could mislabel trials."""
        first_rows: dict[str, int] = {}
        for row, name in names:
            first_rows[name] = min(row, first_rows.get(name, row))
        spellings: dict[str, str] = {}
        for name, row in sorted(first_rows.items(), key=lambda item: item[1]):
            plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
            other = spellings.setdefault(re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", plain), name)
            if other != name:
                self.fail(
                    row,
                    f"{name!r} looks like {other!r} on line {self.lines[first_rows[other]]}. "
                    "Spell one person the same way everywhere, or give two people clearly different names.",
                )

    def holds_words(self, column: str) -> bool:
        """Whether every value in the column is text, as notes or file names are."""
        values = [cell for cell in self.cells[column] if cell.lower() not in _NO_VALUE]
        return bool(values) and all(_WORD.search(cell) for cell in values)

    def numbers(self, column: str) -> Floats:
        """(rows,), NaN where there is no value. Decimal points or commas, but not both in one column."""
        cells = self.cells[column]
        self._check_commas(column)
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if cell.lower() in _NO_VALUE:
                continue
            try:
                value = float(cell_text(cell).replace(",", ".").replace("\u2212", "-"))
            except ValueError:
                value = math.nan
            if not abs(value) < 1e38:  # also keeps it within the float32 that the ONNX models take
                self.fail(
                    row,
                    f"{cell[:40]!r} in `{self.headings[column]}` is not a plain, finite number. "
                    "Write it like -1234.5, or leave the cell empty.",
                )
            values[row] = value
        return values

    def _check_commas(self, column: str) -> None:
        cells = self.cells[column]
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        if not commas:
            return
        unclear = self.delimiter != ";" and all(_MAY_BE_THOUSANDS.fullmatch(cells[row]) for row in commas)
        if unclear or any("." in cell for cell in cells):
            self.fail(
                commas[0],
                f"the comma in {cells[commas[0]][:40]!r} may mark decimals or thousands. Save "
                f"`{self.headings[column]}` with one decimal mark throughout and no thousands separators.",
            )


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The header is the first row that names the `required` columns, in any order and letter case."""
    text = read_text(path)
    delimiter, header_line, header = _find_header(path, text, required)
    keys = [name.lower() for name in header]
    named = [index for index, key in enumerate(keys) if key]
    _check_header(f"{path}, line {header_line}", [keys[index] for index in named])
    # A first column with no name is the row numbers that pandas and R add.
    unnamed = [index for index, key in enumerate(keys) if index and not key]
    rows: list[list[str]] = []
    lines = []
    for line, cells in _records(path, text, delimiter):
        if line <= header_line or not any(cells) or _is_aside(cells, keys):
            continue
        cells += [""] * (len(keys) - len(cells))
        if any(cells[len(keys) :]) or any(cells[index] for index in unnamed):
            raise DoorwardError(
                f"{path}, line {line}: a value stands in a column that has no name. "
                f"Name the column, or put quotes around any value that contains {delimiter!r}."
            )
        if len(rows) == MAX_ROWS:
            raise DoorwardError(f"{path} has more than {MAX_ROWS:,} rows, the limit. Use a part of it.")
        rows.append([cells[index] for index in named])
        lines.append(line)
    if not rows:
        raise DoorwardError(f"{path} has no rows below its header. Add some.")
    headings = {keys[index]: header[index] for index in named}
    return Table(path, delimiter, headings, dict(zip(headings, zip(*rows, strict=True), strict=True)), lines)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DoorwardError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise DoorwardError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit. Use a part of it.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise DoorwardError(f"{path} is a workbook or an archive, not CSV. {_SAVE_AS_CSV}")
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, -16 or -32, with or without a mark
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DoorwardError(f"{path}, line {line}: the text is not UTF-8. {_SAVE_AS_CSV}") from error
    if "\0" in text:
        raise DoorwardError(f"{path} is not a text file. {_SAVE_AS_CSV}")
    return text


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with its first line. Strict, since an unclosed quote would swallow the rows after it."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise DoorwardError(f"{path}, line {line}: {error}. Check that line's quotes and length.") from error


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    closest: tuple[int, list[str]] = 1, list(required)
    for line, content in enumerate(
        islice(io.StringIO(text[: 2**17], newline=""), MAX_ROWS_ABOVE_HEADER + 1), 1
    ):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([content], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell_text(cell.strip()) for cell in cells]
            missing = [name for name in required if name not in map(str.lower, header)]
            if not missing:
                return delimiter, line, header
            if len(missing) < len(closest[1]):
                closest = line, missing
    line, missing = closest
    raise DoorwardError(
        f"{path}, line {line}: found no column named {' or '.join(f'`{name}`' for name in missing)}. "
        f"The table needs a header row with {' and '.join(f'`{name}`' for name in required)}."
    )


def _check_header(place: str, keys: list[str]) -> None:
    if len(keys) > MAX_COLUMNS or max(map(len, keys)) > MAX_NAME_CHARACTERS:
        raise DoorwardError(
            f"{place}: the limit is {MAX_COLUMNS} columns, with names of {MAX_NAME_CHARACTERS} characters."
        )
    for key in keys:
        if keys.count(key) > 1:
            raise DoorwardError(f"{place}: two columns are named `{key}`. Rename or delete one.")


def _is_aside(cells: list[str], keys: list[str]) -> bool:
    """A comment, or the header again, as in files that were joined."""
    if cells[0].startswith("#") and not any(cells[1:]):
        return True
    return cells[0].lower().lstrip("\ufeff") == keys[0] and [cell.lower() for cell in cells[1:]] == keys[1:]
