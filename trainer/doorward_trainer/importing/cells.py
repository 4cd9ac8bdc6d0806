"""Rules as a spreadsheet's cells hold them. Each reader raises DoorwardError with the cure."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Literal

from dateutil import parser

from doorward.errors import DoorwardError
from doorward.formats.roster import Hours
from doorward_trainer.site.state import folded
from doorward_trainer.site.wording import parse_hours

DateOrder = Literal["day-first", "month-first"]

_YES = ("yes", "y", "true", "t", "1", "1.0", "x", "on", "suspended")
_NO = ("no", "n", "false", "f", "0", "0.0", "off")
_MANGLED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+|\d{1,3}([,.' ]\d{3})+|\d+[.,]0+", re.IGNORECASE)


def names(cell: str, known: Mapping[str, str]) -> tuple[str, ...]:
    """`known` spells each folded name as the site does. One of those may itself hold a separator."""
    if folded(cell) == "none":
        return ()
    parts = [cell]
    for separator in "\n;,":
        parts = [
            each for part in parts for each in ([part] if folded(part) in known else part.split(separator))
        ]
    return _distinct(known.get(folded(part), part) for part in parts)


def codes(cell: str, before: tuple[str, ...]) -> tuple[str, ...]:
    if folded(cell) == "none":
        return ()
    cure = "Format the column as text, type the codes again, and put `;` between them."
    parts = _distinct(re.split(r"[;\n]|, ", cell))
    for code in set(parts) - set(before):
        if "," in code or _MANGLED_NUMBER.fullmatch(code):
            raise DoorwardError(f"{code!r} looks like a number that the spreadsheet has reformatted. {cure}")
        if code in (old.lstrip("0") for old in before):
            raise DoorwardError(f"{code!r} seems to have lost its leading zeros. {cure}")
    return parts


def hours(cell: str) -> tuple[Hours, ...]:
    if folded(cell) in ("any", "any time", "always"):
        return ()
    spans = []
    for span in _distinct(re.split(r"[;\n]| and ", cell)):
        try:
            spans.append(parse_hours(re.sub(r" ?([-,]) ?", r"\1", folded(span).replace("\u2013", "-"))))
        except DoorwardError as error:
            raise DoorwardError(
                f"cannot read {span[:60]!r}. Write it as `mon-fri 08:00-18:00; sat`, or `any`."
            ) from error
    return tuple(spans)


def truth(cell: str) -> bool:
    if folded(cell) not in _YES + _NO:
        raise DoorwardError(f"{cell[:40]!r} is unclear. Write `yes` or `no`.")
    return folded(cell) in _YES


@lru_cache(maxsize=4096)
def day(cell: str, order: DateOrder | None) -> date | None:
    if folded(cell) == "none":
        return None
    cure = "Write the day alone, as 2030-06-30."
    year_leads = bool(re.match(r"\d{4}\D|\d{8}$", cell))
    if len(cell) > 60 or not re.search(r"\d{4}", cell):
        raise DoorwardError(f"{cell[:40]!r} is no date with a year of four digits. {cure}")
    if re.match(r"\d+\.\s*\d+\.", cell):  # No country writes the month first with dots.
        order = order or "day-first"
    orders = [False] if year_leads else [order == "day-first"] if order else [True, False]
    try:
        # Two defaults expose a part that the text leaves out.
        first, second = (
            {parser.parse(cell, default=default, dayfirst=day_first, ignoretz=True) for day_first in orders}
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
        )
    except (ValueError, OverflowError) as error:
        raise DoorwardError(f"{cell!r} is no date. {cure}") from error
    if first != second or any(each.hour or each.minute for each in first) or min(first).year < 1970:
        raise DoorwardError(f"{cell!r} is not one whole day. {cure}")
    if len(first) > 1:
        raise DoorwardError(
            f"{cell!r} may have the day or the month first. Give --dates day-first or --dates month-first."
        )
    moment: datetime = first.pop()
    return moment.date()


def _distinct(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))
