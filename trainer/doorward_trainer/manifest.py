"""Manifests: lists of recordings, each with its person and its role."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.media import DIGITS, Words
from doorward.spreadsheet import encode_csv
from doorward_trainer.tables import Table, read_table

Role = Literal["background", "enrol", "dev", "test"]
COLUMNS = ("role", "person", "face", "voice", "words", "attack", "claims")

_ROLES: dict[str, Role] = {role: role for role in get_args(Role)} | {"enroll": "enrol"}


@dataclass(frozen=True)
class Row:
    number: int  # among the data rows, from 1
    role: Role
    person: str
    face: Path | None
    voice: Path | None
    words: Words
    attack: str = ""
    claims: tuple[str, ...] = ()  # empty: everyone enrolled


def read_manifest(path: Path) -> list[Row]:
    """Media files are not opened here, so that a missing one fails its own row and no other."""
    table = read_table(path, required=("role", "person"))
    _check_columns(table)
    people, attacks = table.names("person"), table.names("attack", required=False)
    faces, voices, words = table.text("face"), table.text("voice"), table.text("words")
    claims = [
        tuple(dict.fromkeys(unicodedata.normalize("NFC", cell).split())) for cell in table.text("claims")
    ]
    claimed = ((index, name) for index, names in enumerate(claims) for name in names)
    table.check_spellings(chain(enumerate(people), claimed))
    rows = []
    for index, cell in enumerate(table.text("role")):
        role = _ROLES.get(cell.lower())
        if role is None:
            table.fail(index, f"the role {cell[:40]!r} is unknown. Use one of {', '.join(get_args(Role))}.")
        said = split_words(words[index])
        if role != "background" and not set(said) <= set(DIGITS):
            # Not split here: a spreadsheet that took 0472 for a number has already dropped its zero.
            table.fail(index, f"`words` is {words[index][:40]!r}. Write digits with spaces, as in 4 7 2 9.")
        face, voice = (_media_path(path, column[index]) for column in (faces, voices))
        rows.append(Row(index + 1, role, people[index], face, voice, said, attacks[index], claims[index]))
    return rows


def write_manifest(path: Path, rows: Iterable[Row]) -> None:
    folder = path.parent.resolve()

    def relative(media: Path | None) -> str:
        return Path(os.path.relpath(media.parent.resolve() / media.name, folder)).as_posix() if media else ""

    lines = [
        (
            row.role,
            row.person,
            relative(row.face),
            relative(row.voice),
            " ".join(row.words),
            row.attack,
            " ".join(row.claims),
        )
        for row in rows
    ]
    write_atomically(path, encode_csv([COLUMNS, *lines]), mode=0o644)


def split_words(text: str) -> Words:
    return tuple(re.findall(r"[^\s,;]+", text.lower()))


def count_trials(rows: Sequence[Row], role: Role) -> tuple[int, int]:
    """How many genuine and impostor trials the rows of one role make, without attacks."""
    enrolled = {row.person for row in rows if row.role == "enrol"}
    claims = [(row.person, row.claims or enrolled) for row in rows if row.role == role and not row.attack]
    genuine = sum(person in claimed for person, claimed in claims)
    return genuine, sum(len(claimed) for _, claimed in claims) - genuine


def _check_columns(table: Table) -> None:
    """Other columns are the user's own, but a misspelt `attack` or `claims` would silently matter."""
    absent = [column for column in COLUMNS if column not in table.cells]
    for column in table.cells:
        if column not in COLUMNS and (meant := difflib.get_close_matches(column, absent, cutoff=0.8)):
            raise DoorwardError(f"{table.path} has a column `{column}` but no `{meant[0]}`. Rename it.")
    if {"face", "voice"} <= set(absent):
        raise DoorwardError(f"{table.path} has neither a `face` nor a `voice` column. Add one.")


def _media_path(manifest: Path, cell: str) -> Path | None:
    return manifest.parent / cell.replace("\\", "/") if cell else None
