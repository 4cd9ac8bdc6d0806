"""Collections of single spoken digits, as background rows for training a pack."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.media import DIGITS
from doorward_trainer.manifest import Row
from doorward_trainer.protocols.files import SOUNDS, media_files


def speech_commands_rows(folder: Path, names: Sequence[str], takes: int | None) -> list[Row]:
    """`seven/<speaker>_nohash_0.wav`, where `names` are the folders of the digits from 0 to 9."""
    digit_of = dict(zip((name.lower() for name in names), DIGITS, strict=True))
    sayings = [
        (path.stem.partition("_")[0], digit_of[path.parent.name.lower()], path)
        for path in media_files(folder, SOUNDS)
        if path.parent.name.lower() in digit_of and "_" in path.stem
    ]
    return _rows(sayings, takes, f"{folder} has no files like {names[7]}/<speaker>_nohash_0.wav.")


def audiomnist_rows(folder: Path, takes: int | None) -> list[Row]:
    """`<digit>_<speaker>_<take>.wav`, at any depth."""
    matches = ((re.fullmatch(r"([0-9])_(.+)_\d+", path.stem), path) for path in media_files(folder, SOUNDS))
    sayings = [(match[2], match[1], path) for match, path in matches if match]
    return _rows(sayings, takes, f"{folder} has no files like 7_<speaker>_0.wav.")


def _rows(sayings: list[tuple[str, str, Path]], takes: int | None, if_none: str) -> list[Row]:
    if not sayings:
        raise DoorwardError(f"{if_none} Give the folder where the set was unpacked.")
    rows: list[Row] = []
    seen: Counter[tuple[str, str]] = Counter()
    for speaker, digit, path in sayings:
        seen[speaker, digit] += 1
        if takes is None or seen[speaker, digit] <= takes:
            rows.append(Row(len(rows) + 1, "background", speaker, None, path, (digit,)))
    return rows
