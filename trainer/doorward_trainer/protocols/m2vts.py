"""Jourlin's split of M2VTS (sections 2 and 4.1)."""

import re
from collections import defaultdict
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.media import DIGITS
from doorward_trainer.manifest import Role, Row
from doorward_trainer.protocols.files import SOUNDS, VIDEOS, first, media_files

ROLE_OF_SHOT: dict[int, Role] = {1: "enrol", 2: "enrol", 3: "enrol", 4: "dev", 5: "test"}
_VOICE_SEQUENCE = re.compile(r"([a-z]{2})_0([1-5])_v")


def m2vts_rows(folder: Path, impostor: str | None) -> list[Row]:
    """Everyone claims every customer. One subject is only an impostor: by default the last by name."""
    shots: dict[tuple[str, int], list[Path]] = defaultdict(list)
    for path in media_files(folder, SOUNDS | VIDEOS):
        if match := _VOICE_SEQUENCE.fullmatch(path.stem.lower()):
            shots[match[1], int(match[2])].append(path)
    subjects = sorted({subject for subject, _ in shots})
    if not subjects:
        raise DoorwardError(
            f"{folder} has no files named like aa_01_v.avi or aa_01_v.wav. "
            "Convert the database's .lcc and .raw files to ordinary video and sound, under the same names."
        )
    impostor = (impostor or subjects[-1]).lower()
    if impostor not in subjects:
        raise DoorwardError(f"--impostor {impostor} is not in {folder}. Choose one of {', '.join(subjects)}.")
    rows: list[Row] = []
    for (subject, shot), paths in sorted(shots.items()):
        if subject != impostor or ROLE_OF_SHOT[shot] != "enrol":
            video = first(paths, VIDEOS)
            rows.append(
                Row(len(rows) + 1, ROLE_OF_SHOT[shot], subject, video, first(paths, SOUNDS) or video, DIGITS)
            )
    return rows
