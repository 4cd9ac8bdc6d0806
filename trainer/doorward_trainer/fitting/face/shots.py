"""The training pictures: every background person, taken by every camera, and looked at as a door would."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from doorward.arrays import Floats
from doorward.capture.files import read_frames
from doorward.errors import DoorwardError
from doorward.face.embedding import embed
from doorward.face.mould import Portrait
from doorward.face.networks import Networks
from doorward.face.quality import AT_THE_DOOR, FOR_ENROLMENT, Clarity
from doorward.face.tracker import FaceTracker
from doorward.media import Frame
from doorward_trainer.fitting.face.studio import CAMERAS, Sitter
from doorward_trainer.manifest import Row
from doorward_trainer.parallel import parallel_map

MIN_PEOPLE = 12
# More would cost time and memory, and add little.
MAX_PEOPLE = 200
PICTURES_EACH = 2
CARELESSNESS = (0.3, 0.6, 1.0)  # from a shot as at enrolment to one as in passing
GLASSES_SHARE = 0.2
_VIDEO_INTERVAL_S = 1.0


@dataclass(frozen=True)
class Shot:
    person: int
    picture: int  # which of the person's pictures it was made from
    camera: int
    careful: bool
    clarity: Clarity
    portrait: Portrait
    embedding: Floats | None


def take_shots(rows: Sequence[Row], networks: Networks, with_embedding: bool) -> list[Shot]:
    files: dict[str, list[Path]] = defaultdict(list)
    for row in rows:
        if row.face and row.face not in files[row.person]:
            files[row.person].append(row.face)
    people = list(enumerate(files.values()))[:MAX_PEOPLE]
    groups = parallel_map(partial(_shoot_person, networks, with_embedding), people, "Faces")
    if (usable := sum(map(bool, groups))) < MIN_PEOPLE:
        raise DoorwardError(
            f"Training the face experts needs {MIN_PEOPLE} background people, each with two clear photos or "
            f"a video of over a second; there are {usable}. Add people, or empty the background rows' "
            "face column to keep the shipped face models."
        )
    return [shot for group in groups for shot in group]


def _shoot_person(networks: Networks, with_embedding: bool, numbered: tuple[int, list[Path]]) -> list[Shot]:
    person, paths = numbered
    sitters = list(itertools.islice(_sitters(paths, networks), PICTURES_EACH))
    if len(sitters) < PICTURES_EACH:
        return []
    random = np.random.default_rng(person)
    shots = []
    for number, camera in enumerate(CAMERAS):
        dressed = sitters
        if random.random() < GLASSES_SHARE:
            # The same pair in both pictures.
            dressed = [sitter.with_glasses(np.random.default_rng((person, number))) for sitter in sitters]
        for (picture, sitter), carelessness in itertools.product(enumerate(dressed), CARELESSNESS):
            today = sitter.on_another_day(random) if random.random() < carelessness else sitter
            rgb = today.shoot(camera, carelessness, random)
            if (sighting := FaceTracker(networks).push(Frame(0.0, rgb))) is None:
                continue
            clarity = Clarity.measure(rgb, sighting)
            if clarity.problem(AT_THE_DOOR) is None:
                embedding = embed(networks, rgb, sighting) if with_embedding else None
                careful = carelessness == min(CARELESSNESS)
                portrait = Portrait.take(rgb, sighting)
                shots.append(Shot(person, picture, number, careful, clarity, portrait, embedding))
    return shots


def _sitters(paths: list[Path], networks: Networks) -> Iterator[Sitter]:
    """Clear pictures of one face. Different files come first, since they differ more than frames do."""
    in_turn = itertools.zip_longest(*(_sitters_in(path, networks) for path in paths[: 2 * PICTURES_EACH]))
    return filter(None, itertools.chain.from_iterable(in_turn))


def _sitters_in(path: Path, networks: Networks) -> Iterator[Sitter]:
    due_s = -math.inf
    for frame in read_frames(path):
        if frame.time_s >= due_s:
            due_s = frame.time_s + _VIDEO_INTERVAL_S
            sighting = FaceTracker(networks).push(frame)
            if sighting is None or sighting.crowded:
                continue
            if Clarity.measure(frame.rgb, sighting).problem(FOR_ENROLMENT) is None:
                yield Sitter.from_photo(frame.rgb, sighting)
