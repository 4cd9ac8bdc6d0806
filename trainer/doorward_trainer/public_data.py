"""The public recordings that train the shipped packs, as manifest rows."""

import csv
from collections import defaultdict
from pathlib import Path

from doorward_trainer.manifest import Row


def speech_rows(data: Path) -> list[Row]:
    """AN4 and Speech Commands. Transcripts hold other words beside digits, and `oh` for zero."""
    return [
        Row(number, "background", line["person"], None, data / line["voice"], tuple(line["words"].split()))
        for number, line in enumerate(_lines(data / "english-speech.csv"), 1)
    ]


def face_rows(data: Path) -> list[Row]:
    """The London set: two photos of each person."""
    return [
        Row(number, "background", f"london-{photo.stem.split('-')[0]}", photo, None, ())
        for number, photo in enumerate(sorted((data / "london").glob("*.jpg")), 1)
    ]


def talking_rows(data: Path) -> list[Row]:
    """GRID's uncut sentences, each with one digit among six words."""
    sentences: dict[tuple[str, Path], list[str]] = defaultdict(list)
    for line in _lines(data / "grid-words.csv"):
        sentences[line["person"], data / line["clip"]].append(line["word"])
    return [
        Row(number, "background", f"grid-{person}", clip, clip, tuple(words))
        for number, ((person, clip), words) in enumerate(sentences.items(), 1)
    ]


def _lines(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
