"""Background photos and videos, tracked once and kept as mouths."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from doorward.arrays import Floats
from doorward.capture.files import read_frames, read_sound
from doorward.face.networks import Networks
from doorward.face.tracker import FaceTracker
from doorward.lips.experts import LipStream, Utterance
from doorward.lips.mouth import Mouth, cut_mouth
from doorward.lips.stream import shortage
from doorward.media import DIGITS, Sound, Words
from doorward.voice.experts import VoiceExperts
from doorward_trainer.fitting.lips.shape import another_light
from doorward_trainer.manifest import Row
from doorward_trainer.parallel import parallel_map

# More of one person would teach the models that person.
_SAYINGS_PER_DIGIT = 4
_PHOTOS_PER_PERSON = 4
_MOUTHS_PER_PERSON = 40
_MAX_MOUTHS = 2000


@dataclass(frozen=True)
class Recording:
    """Only a video with sound has words."""

    person: str
    mouths: Sequence[Mouth]
    words: Words = ()
    spans_s: Floats = field(default_factory=lambda: np.empty((0, 2)))

    def relit(self, random: np.random.Generator) -> Self:
        light = another_light(random)
        return replace(self, mouths=[replace(mouth, window=light(mouth.window)) for mouth in self.mouths])

    def utterance(self, stream: LipStream) -> Utterance:
        for mouth in self.mouths:
            stream.push_mouth(mouth)
        return Utterance(stream.finish(), Sound(0.0, np.empty(0, np.float32)), self.words, self.spans_s)


def by_person(recordings: Sequence[Recording]) -> dict[str, list[Recording]]:
    people = defaultdict(list)
    for recording in recordings:
        people[recording.person].append(recording)
    return dict(people)


def training_mouths(recordings: Sequence[Recording], random: np.random.Generator) -> list[Mouth]:
    """A sample in which no person outweighs the rest."""
    chosen: list[Mouth] = []
    for own in by_person(recordings).values():
        mouths = [mouth for recording in own for mouth in recording.mouths]
        chosen.extend(mouths[index] for index in random.permutation(len(mouths))[:_MOUTHS_PER_PERSON])
    return [chosen[index] for index in random.permutation(len(chosen))[:_MAX_MOUTHS]]


def track_mouths(row: Row, networks: Networks) -> list[Mouth]:
    tracker = FaceTracker(networks)
    return [
        cut_mouth(frame.time_s, frame.rgb, sighting.landmarks)
        for frame in (read_frames(row.face) if row.face else ())
        if (sighting := tracker.push(frame)) and sighting.fresh
    ]


def read_recordings(rows: Sequence[Row], networks: Networks, voice: VoiceExperts) -> list[Recording]:
    """Rows with no face in them are left out."""
    chosen = choose_rows(rows)
    tracked = parallel_map(partial(track_mouths, networks=networks), chosen, "Tracking lips")
    return [_segmented(row, mouths, voice) for row, mouths in zip(chosen, tracked, strict=True) if mouths]


def choose_rows(rows: Sequence[Row]) -> list[Row]:
    """Each person's first few photos, and first few sayings of each digit."""
    counts: Counter[tuple[str, str]] = Counter()
    chosen = []
    for row in rows:
        digits = [word for word in row.words if word in DIGITS and row.voice]
        limit = _SAYINGS_PER_DIGIT if digits else _PHOTOS_PER_PERSON
        keys = [(row.person, digit) for digit in digits or [""]]
        if row.face and min(counts[key] for key in keys) < limit:
            counts.update(keys)
            chosen.append(row)
    return chosen


def _segmented(row: Row, mouths: list[Mouth], voice: VoiceExperts) -> Recording:
    if shortage([mouth.time_s for mouth in mouths]) or not row.voice or not row.words:
        return Recording(row.person, mouths)
    stream = voice.stream(row.words)
    stream.push(read_sound(row.voice))
    probe = stream.finish()
    if probe.problem:
        return Recording(row.person, mouths)
    return Recording(row.person, mouths, row.words, voice.read(probe, None).spans_s)
