"""The embedding expert: dlib's network on an aligned face, and distances between its outputs."""

import numpy as np

from doorward.arrays import Arrays, Floats, Pixels
from doorward.face.geometry import brightened, cut, similarity
from doorward.face.networks import EMBEDDER_SIDE_PX, Networks
from doorward.face.tracker import Sighting

# The eyes' corners and the base of the nose: where the mesh's points lie, on average over the London set,
# in the crops that dlib's own five-point alignment gives. The network was trained on such crops.
_ANCHORS = [33, 133, 362, 263, 2]
_ANCHORS_PX = np.array([(35.0, 46.1), (58.9, 47.2), (89.1, 47.2), (113.3, 46.2), (73.7, 84.5)])

# The share of the cohort that counts as a face's neighbours.
NEIGHBOUR_SHARE = 0.02


def embed(networks: Networks, rgb: Pixels, sighting: Sighting, mirrored: bool = False) -> Floats | None:
    placement = similarity(_ANCHORS_PX, sighting.landmarks[_ANCHORS])
    crop = brightened(cut(rgb, placement, (EMBEDDER_SIDE_PX, EMBEDDER_SIDE_PX)))
    return networks.embed(crop[:, ::-1] if mirrored else crop)


def distances(first: Floats, second: Floats) -> Floats:
    """Between each of `first` (n, size) and each of `second` (m, size): (n, m)."""
    squares = np.einsum("ni,ni->n", first, first)[:, None] + np.einsum("mi,mi->m", second, second)
    return np.asarray(np.sqrt(np.maximum(squares - 2 * first @ second.T, 0)))


def room(to_cohort: Floats) -> Floats:
    """From distances (n, cohort) to the mean distance to the nearest neighbours (n,)."""
    count = max(1, round(NEIGHBOUR_SHARE * to_cohort.shape[1]))
    return np.asarray(np.partition(to_cohort, count - 1, axis=1)[:, :count].mean(axis=1))


class EmbeddingExpert:
    def __init__(self, part: Arrays) -> None:
        self._whitening = part["whitening"].astype(np.float64)  # (128, 128)
        self._cohort = part["cohort"].astype(np.float64) @ self._whitening  # (pictures, 128)
        self._most_room = float(part["most_room"])

    def place(self, embeddings: Floats) -> tuple[Floats, Floats]:
        """Whiten embeddings (n, 128), and measure the room around each (n,).

        Dark, blurred and common faces crowd together, so they must be closer to count as alike. Room is
        capped: people unlike anyone in the cohort may still be like each other.
        """
        points = embeddings @ self._whitening
        return points, np.minimum(room(distances(points, self._cohort)), self._most_room)

    def score(self, embedding: Floats, points: Floats, rooms: Floats) -> Floats:
        """How much closer the probe is to each placed template than both are to their neighbours."""
        point, own_room = self.place(embedding[None])
        return np.asarray((own_room + rooms) / 2 - distances(point, points)[0])
