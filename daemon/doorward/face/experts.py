"""The face's experts, as the verifier uses them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorward.arrays import Arrays, Floats, stack
from doorward.face.egm import EgmExpert, template_nodes
from doorward.face.embedding import EmbeddingExpert
from doorward.face.networks import EMBEDDING_SIZE, Networks
from doorward.face.quality import FOR_ENROLMENT
from doorward.face.stream import FaceProbe, FaceStream
from doorward.reasons import Reason

__all__ = ["FaceExperts", "FaceGallery", "FaceProbe", "FaceStream"]


@dataclass(frozen=True)
class FaceGallery:
    nodes: Floats  # (NODES, people, size)
    embeddings: tuple[Floats, Floats] | None  # as EmbeddingExpert.place gives them


class FaceExperts:
    def __init__(self, part: Arrays, networks: Networks) -> None:
        self._networks = networks
        self._egm = EgmExpert(part)
        self._embedding = EmbeddingExpert(part) if "whitening" in part else None
        self._same_face = float(part["same_face"])

    def stream(self) -> FaceStream:
        with_embedding = self._embedding is not None and self._networks.has_embedding
        return FaceStream(self._networks, self._egm, with_embedding, self._same_face)

    def enrolment_problem(self, probe: FaceProbe) -> Reason | None:
        return probe.clarity.problem(FOR_ENROLMENT) if probe.clarity else probe.problem

    def enrol(self, probes: Sequence[FaceProbe]) -> Arrays:
        """A template from one or more probes without problems. Its embedding is NaN if they have none."""
        nodes = template_nodes([probe.graph for probe in probes if probe.graph])
        embeddings = [probe.embedding for probe in probes if probe.embedding is not None]
        embedding = np.mean(embeddings, axis=0) if embeddings else np.full(EMBEDDING_SIZE, np.nan)
        return {
            "nodes": nodes.astype(np.float16),
            "embedding": embedding.astype(np.float32),
        }

    def gallery(self, templates: Sequence[Arrays]) -> FaceGallery:
        stacked = stack(templates)
        return FaceGallery(
            np.ascontiguousarray(stacked["nodes"].transpose(1, 0, 2), np.float32),
            self._embedding.place(stacked["embedding"]) if self._embedding else None,
        )

    def score(self, probe: FaceProbe, gallery: FaceGallery) -> dict[str, Floats]:
        """Each present expert's scores (people,). A probe with a problem has none."""
        scores = {}
        if probe.graph:
            scores["egm"] = self._egm.score(probe.graph, gallery.nodes)
        if probe.embedding is not None and self._embedding and gallery.embeddings:
            scores["embedding"] = self._embedding.score(probe.embedding, *gallery.embeddings)
        return scores

    def matched_grid(self, probe: FaceProbe, template: Arrays) -> Floats | None:
        """The template's graph as it settles on the frame at `probe.time_s`: (rows, columns, 2) px."""
        if probe.graph is None or probe.portrait is None:
            return None
        return self._egm.matched_grid(probe.graph, probe.portrait, template["nodes"])
