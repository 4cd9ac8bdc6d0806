"""One attempt's frames, reduced as they arrive to the few that show the face best."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from doorward.arrays import Floats
from doorward.face.egm import EgmExpert, Graph, template_nodes
from doorward.face.embedding import embed
from doorward.face.mould import Portrait
from doorward.face.networks import Networks
from doorward.face.quality import AT_THE_DOOR, Clarity, is_too_dark
from doorward.face.tracker import FaceTracker, Sighting
from doorward.media import Frame
from doorward.reasons import Reason

# Time is cut into windows, from the first sight of a face. Each is judged by its best frame.
WINDOW_S = 0.5
INSPECTION_INTERVAL_S = 0.19
MAX_LAPSED_WINDOWS = 1  # in a row, once a usable face has been seen
MIN_USABLE_SHARE = 0.6
BEST_GRAPHS = 5
BEST_EMBEDDINGS = 3
# The embedding costs as much as four frames of tracking.
EMBEDDING_INTERVAL_S = 2.0


@dataclass(frozen=True)
class FaceProbe:
    """With a problem, it has no features."""

    problem: Reason | None
    quality: float = 0.0
    clarity: Clarity | None = None  # of the best frame
    time_s: float | None = None  # of the best frame
    portrait: Portrait | None = None  # from the best frame
    graph: Graph | None = None
    embedding: Floats | None = None  # (128,)


@dataclass(frozen=True)
class _Shot:
    frame: Frame
    sighting: Sighting
    clarity: Clarity

    @property
    def rank(self) -> tuple[bool, float]:
        return self.clarity.problem(AT_THE_DOOR) is None, self.clarity.quality


class FaceStream:
    def __init__(self, networks: Networks, egm: EgmExpert, with_embedding: bool, same_face: float) -> None:
        """`same_face` is the EGM score that two frames of one attempt must reach."""
        self._networks = networks
        self._egm = egm
        self._with_embedding = with_embedding
        self._same_face = same_face
        self._tracker = FaceTracker(networks)
        self._start_s: float | None = None
        self._inspected_s = self._embedded_s = -math.inf
        self._shot: _Shot | None = None  # the best of the open window
        self._problems: list[Reason | None] = []  # of each closed window
        self._best: list[FaceProbe] = []  # of single frames, best first
        self._embeddings: list[tuple[float, Floats]] = []  # each with its quality
        self._crowded = self._swapped = False
        self._all_dark = True  # of the frames before the first sight of a face

    def push(self, frame: Frame) -> Sighting | None:
        sighting = self._tracker.push(frame)
        if self._start_s is None:
            if sighting is None:
                self._all_dark = self._all_dark and is_too_dark(frame.rgb)
                return None
            self._start_s = frame.time_s
        while frame.time_s - self._start_s >= (len(self._problems) + 1) * WINDOW_S:
            self._close_window(hurried=False)
        if sighting and sighting.fresh:
            self._crowded |= sighting.crowded
            if self._shot is None or frame.time_s - self._inspected_s >= INSPECTION_INTERVAL_S:
                self._inspected_s = frame.time_s
                shot = _Shot(frame, sighting, Clarity.measure(frame.rgb, sighting))
                self._shot = max(shot, self._shot or shot, key=lambda shot: shot.rank)
        return sighting

    def finish(self) -> FaceProbe:
        if self._shot:
            self._close_window(hurried=True)
        if problem := self._problem():
            return FaceProbe(problem)
        kept = sorted(self._embeddings, key=lambda pair: -pair[0])[:BEST_EMBEDDINGS]
        return replace(
            self._best[0],
            quality=float(np.mean([probe.quality for probe in self._best])),
            graph=Graph.mean([probe.graph for probe in self._best if probe.graph]),
            embedding=np.mean([embedding for _, embedding in kept], axis=0) if kept else None,
        )

    def _close_window(self, hurried: bool) -> None:
        shot, self._shot = self._shot, None
        problem = shot.clarity.problem(AT_THE_DOOR) if shot else Reason.FACE_LOST
        self._problems.append(problem)
        if shot is None or problem:
            return
        quality, time_s = shot.clarity.quality, shot.frame.time_s
        portrait = Portrait.take(shot.frame.rgb, shot.sighting)
        graph = self._egm.describe(portrait)
        self._swapped |= self._is_another_face(graph)
        self._best.append(FaceProbe(None, quality, shot.clarity, time_s, portrait, graph))
        self._best = sorted(self._best, key=lambda probe: -probe.quality)[:BEST_GRAPHS]

        closed_s = len(self._problems) * WINDOW_S
        due = not hurried and closed_s - self._embedded_s >= EMBEDDING_INTERVAL_S
        if self._with_embedding and (not self._embeddings or (due and self._would_keep(quality))):
            self._embedded_s = closed_s
            # The network errs differently on a mirror image, so taking turns steadies the mean.
            mirrored = len(self._embeddings) % 2 == 1
            if (embedding := embed(self._networks, shot.frame.rgb, shot.sighting, mirrored)) is not None:
                self._embeddings.append((quality, embedding))

    def _would_keep(self, quality: float) -> bool:
        return sum(other >= quality for other, _ in self._embeddings) < BEST_EMBEDDINGS

    def _is_another_face(self, graph: Graph) -> bool:
        earlier = [probe.graph for probe in self._best if probe.graph]
        if not earlier:
            return False
        return bool(self._egm.score(graph, template_nodes(earlier)[:, None])[0] < self._same_face)

    def _problem(self) -> Reason | None:
        if self._crowded:
            return Reason.SEVERAL_FACES
        if not self._problems:
            return Reason.TOO_DARK if self._all_dark else Reason.NO_FACE
        if self._swapped:
            return Reason.FACE_LOST
        # Otherwise one person could speak out of focus, and then hold up a sharp photo of another.
        since_usable = itertools.dropwhile(bool, self._problems)
        lapses = [len(list(run)) for lapsed, run in itertools.groupby(since_usable, bool) if lapsed]
        usable_share = self._problems.count(None) / len(self._problems)
        if usable_share >= MIN_USABLE_SHARE and max(lapses, default=0) <= MAX_LAPSED_WINDOWS:
            return None
        return Counter(filter(None, self._problems)).most_common(1)[0][0]
