"""Recordings for enrolment, and the digits that they must hold."""

import hashlib
import io
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from doorward.capture.files import MemoryFile, replay
from doorward.capture.recording import write_video
from doorward.errors import DoorwardError
from doorward.media import DIGITS, Frame, Sound, Words
from doorward_trainer.site.state import ClipKind

MAX_CLIP_BYTES = 200 * 2**20
MAX_DIGITS_IN_CLIP = 30
SAYINGS_OF_EACH_DIGIT = 3
DIGITS_IN_TAKE = 5  # when guided: few enough to hold in mind while looking at the camera


@dataclass(frozen=True)
class Clip:
    file: MemoryFile
    kind: ClipKind
    words: Words = ()

    @classmethod
    def read(cls, path: Path, kind: ClipKind, digits: str = "") -> Self:
        """`digits` is as a user types it: `4729`, `4 7 2 9` or `4,7,2,9`."""
        words = tuple(re.sub(r"[\s,-]", "", digits))
        if kind != "photo" and not (0 < len(words) <= MAX_DIGITS_IN_CLIP and set(words) <= set(DIGITS)):
            raise DoorwardError(
                f"After {path}, give the 1 to {MAX_DIGITS_IN_CLIP} digits said in it, "
                f"such as 4729, not {digits!r}."
            )
        if not path.is_file():
            raise DoorwardError(f"{path} is not a file. Check the path.")
        if path.stat().st_size > MAX_CLIP_BYTES:
            raise DoorwardError(f"{path} is over the limit of {MAX_CLIP_BYTES >> 20} MB. Trim or shrink it.")
        return cls(MemoryFile(str(path), path.read_bytes()), kind, words)

    @classmethod
    def filmed(cls, name: str, items: Iterable[Frame | Sound], words: Words) -> Self:
        video = io.BytesIO()
        write_video(video, items, compressed=True)
        return cls(MemoryFile(name, video.getvalue()), "video", words)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.file.content).hexdigest()

    @property
    def has_face(self) -> bool:
        return self.kind != "sound"

    def items(self) -> Iterator[Frame | Sound]:
        return replay(self.file if self.has_face else None, None if self.kind == "photo" else self.file)


def enrolment_prompts(digits_in_each: int, rng: random.Random) -> list[Words]:
    """Every digit as often as enrolment needs, in changing orders so that its neighbours differ."""
    digits = [digit for _ in range(SAYINGS_OF_EACH_DIGIT) for digit in rng.sample(DIGITS, len(DIGITS))]
    return [tuple(digits[start : start + digits_in_each]) for start in range(0, len(digits), digits_in_each)]


def digits_short_of(sayings: int, transcripts: Iterable[Words]) -> Words:
    counts = Counter(word for words in transcripts for word in words)
    return tuple(digit for digit in DIGITS if counts[digit] < sayings)
