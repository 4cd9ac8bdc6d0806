"""What a spreadsheet would change at a site. It changes all of that or nothing, and removes nobody."""

import difflib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.formats.roster import MAX_PEOPLE, Member
from doorward_trainer.importing import cells
from doorward_trainer.site.state import SiteState, folded, skeleton_of
from doorward_trainer.tables import Table, read_table

_HEADINGS = {
    "name": ("name",),
    "doors": ("doors", "door"),
    "groups": ("groups", "group"),
    "hours": ("hours",),
    "first_day": ("from", "valid from", "first day"),
    "last_day": ("until", "valid until", "last day", "expires"),
    "codes": ("codes", "code", "card"),
    "pace": ("pace",),
    "suspended": ("suspended",),
}
_FIELD_OF = {heading: field for field, headings in _HEADINGS.items() for heading in headings}
_SOUNDS_LIKE_A_RULE = re.compile(
    r"\b(door|group|hour|times?\b|days\b|from|until|till|to\b|valid|expir|start|end\b|suspen|activ|access|block)"
)
_EMPTY = ("", "-", "na", "n/a", "#n/a", "nan", "null")
_SHOWN_FAULTS = 20


@dataclass(frozen=True)
class Change:
    before: Member | None  # None: new to the site
    after: Member
    enrolled: bool


@dataclass(frozen=True)
class Plan:
    state: SiteState
    changes: list[Change]
    unchanged: int
    notes: list[str]


def plan_import(
    state: SiteState, path: Path, order: cells.DateOrder | None = None, ignored: Collection[str] = ()
) -> Plan:
    table = read_table(path, ["name"])
    if len(table.lines) > MAX_PEOPLE:
        raise DoorwardError(f"{path} has more than {MAX_PEOPLE:,} people, the limit of a site.")
    columns, unused = _columns(table, {_plain(heading) for heading in ignored})
    ids = {folded(person.member.name): person_id for person_id, person in state.people.items()}
    before = {folded(member.name): member for member in _everyone(state)}
    rows = _read_rows(table, columns, before, _readers(state, order))
    after = before | {key: member for key, (_, member) in rows.items()}
    if len(after) > MAX_PEOPLE:
        raise DoorwardError(f"With {path} the site would pass its limit of {MAX_PEOPLE:,} people.")
    _check_new_names(table, rows, before)
    _check_codes(table, rows, after)
    changes = [
        Change(before.get(key), member, key in ids)
        for key, (_, member) in rows.items()
        if member != before.get(key)
    ]
    people = {person_id: state.people[person_id].changed(member=after[key]) for key, person_id in ids.items()}
    invited = tuple(member for key, member in after.items() if key not in ids)
    notes = [f"The column `{heading}` is not used." for heading in unused] + _unknown_doors(state, changes)
    return Plan(state.changed(people=people, invited=invited), changes, len(rows) - len(changes), notes)


def known_doors(state: SiteState) -> list[str]:
    """Those that are paired, and those that a rule names."""
    named = [member.doors for member in _everyone(state) if member.doors != "all"]
    return sorted(set(state.doors).union(*named, *state.rules.group_doors.values()))


def _everyone(state: SiteState) -> list[Member]:
    return [*(person.member for person in state.people.values()), *state.invited]


def _plain(heading: str) -> str:
    return folded(re.sub(r"[_:-]", " ", heading))


def _columns(table: Table, ignored: set[str]) -> tuple[dict[str, str], list[str]]:
    """Each field's column, and the other headings. To skip a rule that is misnamed would widen access."""
    columns: dict[str, str] = {}
    unused = []
    for column, heading in table.headings.items():
        plain = _plain(column)
        if plain in ignored and plain != "name":
            continue
        if field := _FIELD_OF.get(plain):
            if columns.setdefault(field, column) != column:
                raise DoorwardError(
                    f"{table.path}: `{columns[field]}` and `{heading}` are one rule. Keep one."
                )
        elif _SOUNDS_LIKE_A_RULE.search(plain) or difflib.get_close_matches(plain, _FIELD_OF, cutoff=0.8):
            known = ", ".join(headings[0] for headings in _HEADINGS.values())
            raise DoorwardError(
                f"{table.path}: the column {heading!r} may hold a rule. Give it one of the names {known}, "
                f"or leave it out with --ignore {heading!r}."
            )
        else:
            unused.append(repr(heading)[1:-1])
    return columns, unused


Reader = Callable[[str, Member], object]


def _readers(state: SiteState, order: cells.DateOrder | None) -> dict[str, Reader]:
    doors = {folded(door): door for door in known_doors(state)}
    groups = {folded(group): group for group in state.rules.group_doors}

    def read_groups(cell: str, _member: Member) -> tuple[str, ...]:
        named = cells.names(cell, groups)
        if unknown := set(named) - set(groups.values()):
            raise DoorwardError(f"there is no group {min(unknown)!r}. Make it with `doorward group`.")
        return named

    return {
        "doors": lambda cell, _: "all" if folded(cell) in ("all", "all doors") else cells.names(cell, doors),
        "groups": read_groups,
        "hours": lambda cell, _: cells.hours(cell),
        "first_day": lambda cell, _: cells.day(cell, order),
        "last_day": lambda cell, _: cells.day(cell, order),
        "codes": lambda cell, member: cells.codes(cell, member.codes),
        "pace": lambda cell, _: cell.replace(",", "."),
        "suspended": lambda cell, _: cells.truth(cell),
    }


def _read_rows(
    table: Table, columns: dict[str, str], before: dict[str, Member], readers: dict[str, Reader]
) -> dict[str, tuple[int, Member]]:
    """Each folded name's line and new rules."""
    texts = {field: table.text(column) for field, column in columns.items() if field != "name"}
    rows: dict[str, tuple[int, Member]] = {}
    faults = []
    for row, name in enumerate(table.names("name")):
        key, line, place = folded(name), table.lines[row], ""
        try:
            if key in rows:
                raise DoorwardError(f"{name!r} is also on line {rows[key][0]}. Give each person one row.")
            member = before.get(key) or Member.checked(name=" ".join(name.split()))
            changes = {}
            for field, column in texts.items():
                if folded(column[row]) not in _EMPTY:
                    place = f", `{table.headings[columns[field]]}`"
                    changes[field] = readers[field](column[row], member)
            place = ""
            if changes.get("groups") and member.doors == "all":
                changes.setdefault("doors", ())
            rows[key] = line, member.changed(**changes)
        except DoorwardError as error:
            faults.append(f"line {line}{place}: {error}")
    _refuse(table, faults)
    return rows


def _check_new_names(table: Table, rows: dict[str, tuple[int, Member]], before: dict[str, Member]) -> None:
    """If a known person were taken for a new one, their suspension or last day would go unheeded."""
    unlisted = {skeleton_of(member.name): member.name for key, member in before.items() if key not in rows}
    faults = []
    for line, member in (row for key, row in rows.items() if key not in before):
        if not (skeleton := skeleton_of(member.name)):
            faults.append(f"line {line}: {member.name!r} has no letter or digit. Delete the row.")
        elif other := unlisted.get(skeleton):
            cure = "Spell it the same, or give both a row if they are two people."
            faults.append(f"line {line}: {member.name!r} looks like {other!r}, who is known. {cure}")
    _refuse(table, faults)


def _check_codes(table: Table, rows: dict[str, tuple[int, Member]], after: dict[str, Member]) -> None:
    holders = {code: member for key, member in after.items() if key not in rows for code in member.codes}
    _refuse(
        table,
        [
            f"line {line}: the code {code!r} also belongs to {holders[code].name}. Give each their own."
            for line, member in rows.values()
            for code in member.codes
            if holders.setdefault(code, member) is not member
        ],
    )


def _refuse(table: Table, faults: Sequence[str]) -> None:
    if faults:
        more = [f"and {len(faults) - _SHOWN_FAULTS} more."] if len(faults) > _SHOWN_FAULTS else []
        raise DoorwardError(
            "\n  ".join([f"Nothing was imported. {table.path}:", *faults[:_SHOWN_FAULTS], *more])
        )


def _unknown_doors(state: SiteState, changes: Sequence[Change]) -> list[str]:
    known = set(known_doors(state))
    named = {door for change in changes if change.after.doors != "all" for door in change.after.doors}
    return [f"The site knows no door called {door!r} yet." for door in sorted(named - known) if known]
