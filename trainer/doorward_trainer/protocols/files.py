"""Finding recordings in a folder."""

import re
from collections.abc import Iterable
from pathlib import Path

PHOTOS = frozenset(
    {".bmp", ".heic", ".heif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
SOUNDS = frozenset({".aac", ".aif", ".aiff", ".au", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".sph", ".wav"})
VIDEOS = frozenset({".avi", ".dv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"})


def media_files(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """At any depth, without hidden files, and with `2.wav` before `10.wav`."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
    visible = [
        path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), path.as_posix()))


def first(paths: Iterable[Path], suffixes: frozenset[str]) -> Path | None:
    return next((path for path in paths if path.suffix.lower() in suffixes), None)
