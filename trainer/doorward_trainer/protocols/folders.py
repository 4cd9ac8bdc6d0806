"""A folder for each person, holding photos, sounds and videos."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.media import Words
from doorward_trainer.manifest import Role, Row, split_words
from doorward_trainer.protocols.files import PHOTOS, SOUNDS, VIDEOS, first, media_files
from doorward_trainer.tables import read_text

# Three or more, so that a name such as take-1-2 is not read as a prompt.
_DIGITS_IN_NAME = re.compile(r"(?<![0-9a-z])[0-9](?:[- ][0-9]){2,}$", re.IGNORECASE)


def folder_rows(folder: Path, enrol: int | None) -> list[Row]:
    """All background; or with `enrol`, that many of each person's recordings of each kind, and the rest test.

    Files whose names differ only in their ending are one recording.
    """
    recordings: dict[Path, list[Path]] = defaultdict(list)
    for path in media_files(folder, PHOTOS | SOUNDS | VIDEOS):
        if path.parent != folder:
            recordings[path.with_suffix("")].append(path)
    if not recordings:
        raise DoorwardError(f"{folder} has no folders of photos, sounds or videos. Make one for each person.")
    rows: list[Row] = []
    seen: Counter[tuple[str, bool, bool]] = Counter()
    for paths in recordings.values():
        person, words = paths[0].relative_to(folder).parts[0], _words(paths[0])
        sound, video = first(paths, SOUNDS), first(paths, VIDEOS)
        if sound and not words:
            raise DoorwardError(
                f"What is said in {sound} is not known. Write it in {sound.with_suffix('.txt').name} beside "
                f"it, or end its name with the digits, as in {sound.stem}_4-7-2-9{sound.suffix}."
            )
        face, voice = video or first(paths, PHOTOS), (sound or video) if words else None
        kind = person, face is None, voice is None
        seen[kind] += 1
        role: Role = "background" if enrol is None else "enrol" if seen[kind] <= enrol else "test"
        rows.append(Row(len(rows) + 1, role, person, face, voice, words if voice else ()))
    return rows


def _words(path: Path) -> Words:
    transcript = path.with_suffix(".txt")
    if transcript.is_file():
        return split_words(read_text(transcript))
    match = _DIGITS_IN_NAME.search(path.stem)
    return tuple(match[0][::2]) if match else ()
