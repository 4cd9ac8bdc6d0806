"""Manifests: lists of recordings, each with its person and its role."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from doorward.media import Words

Role = Literal["background", "enrol", "dev", "test"]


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
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            Row(
                number,
                cast(Role, record["role"]),
                record["person"],
                path.parent / record["face"] if record["face"] else None,
                path.parent / record["voice"] if record["voice"] else None,
                tuple(record["words"].split()),
                record["attack"],
                tuple(record.get("claims", "").split()),
            )
            for number, record in enumerate(csv.DictReader(file), 1)
        ]
