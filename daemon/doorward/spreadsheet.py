"""CSV that is safe to open in a spreadsheet, which would run a cell such as `=x` as a formula."""

import csv
import io
import re
from collections.abc import Iterable

# Text that already has apostrophes before such a sign gets one more, so that reading can undo it exactly.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r\n])")

Cell = str | float | bool | None


def text_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def cell_text(cell: str) -> str:
    """Undo `text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def encode_csv(rows: Iterable[Iterable[Cell]]) -> bytes:
    """UTF-8 CSV. Numbers are unrounded, truth is 1 or 0, and None and NaN are empty."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_spelled, row) for row in rows)
    return buffer.getvalue().encode(errors="replace")


def _spelled(cell: Cell) -> str:
    if isinstance(cell, str):
        return text_cell(cell)
    if cell is None or cell != cell:
        return ""
    return repr(float(cell)).removesuffix(".0")
