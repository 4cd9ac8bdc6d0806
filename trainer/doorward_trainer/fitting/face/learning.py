"""The face part's arrays, learnt from shots of the background people."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from doorward.arrays import Arrays, Floats, Ints
from doorward.face import grid
from doorward.face.egm import Projection
from doorward.face.embedding import distances, room
from doorward.face.mould import fit_pose
from doorward_trainer.fitting.face.relief import depth_map, smoothed
from doorward_trainer.fitting.whitening import whitening

AXES = 16
PATTERNS = 200
ODD_LENGTH = 1.5  # a jet this many times further from the mean than is usual counts half
COHORT_PICTURES = 800


def mean_face(meshes: Sequence[Floats], width_px: float, flat: bool) -> Arrays:
    """The mould: the mean of upright meshes (468, 3), with its relief, on the straightened face."""
    mean = np.mean(meshes, axis=0)
    mean = np.mean([np.column_stack([m, np.ones(len(m))]) @ fit_pose(m, mean) for m in meshes], axis=0)
    # Lowered, so that the graph reaches the hairline.
    centre = np.array([(grid.WIDTH_PX - 1) / 2, (grid.HEIGHT_PX - 1) / 2 + 0.05 * width_px, 0])
    shape = (mean - mean.mean(axis=0)) * width_px / np.ptp(mean[:, 0]) + centre
    relief = smoothed(depth_map(shape, (grid.WIDTH_PX, grid.HEIGHT_PX)), width_px / 20)
    return {"shape": shape, "relief": np.zeros_like(relief) if flat else relief}


def plain_projection(filters: int) -> Arrays:
    """The paper's comparison: jets as they are, and every node alike."""
    return {
        "mean": np.zeros((grid.NODES, filters), np.float32),
        "axes": np.tile(np.eye(filters, dtype=np.float32), (grid.NODES, 1, 1)),
        "size": np.array(filters),
        "odd_lengths": np.full(grid.NODES, np.inf, np.float32),
        "node_weights": np.full(grid.NODES, grid.NODES**-0.5, np.float32),
        "patterns": np.zeros((0, grid.NODES * filters), np.float32),
    }


def learn_projection(jets: Floats, people: Ints, orientations: int) -> Arrays:
    """Fisher's discriminant at each node, then patterns across nodes. `jets` is (shots, NODES, filters)."""
    # A face in a mirror is another face that could exist.
    jets = np.concatenate([jets, mirrored(jets, orientations)])
    people = np.concatenate([people, -1 - people])
    mean = jets.mean(axis=0)
    of_person = _means_by_person(jets, people)
    white = whitening(_covariances(jets - of_person), ridge=0.2)
    ratios, directions = np.linalg.eigh(white.mT @ _covariances(of_person - mean) @ white)
    weights = ratios.sum(axis=1) ** 0.7
    axes = (white @ directions[..., ::-1]).astype(np.float32)
    lengths = np.linalg.norm((jets - mean).transpose(1, 0, 2) @ axes, axis=2)
    part = {
        "mean": mean,
        "axes": axes,
        "size": np.array(AXES),
        "odd_lengths": ODD_LENGTH * np.median(lengths, axis=1),
        "node_weights": (weights / np.linalg.norm(weights)).astype(np.float32),
    }

    features = Projection(part)(jets.transpose(1, 0, 2))
    whole = features.transpose(1, 0, 2).reshape(len(jets), -1)
    # Mostly what varies within a person, and a little of what whole groups of people share.
    _, spreads, patterns = randomized_svd(
        whole - 0.85 * _means_by_person(whole, people), PATTERNS, n_iter=2, random_state=0
    )
    ignored = 1 - (spreads[-1] / spreads) ** 2
    return {
        **part,
        "patterns": (patterns * np.sqrt(ignored)[:, None]).astype(np.float16),
    }


def learn_embedding_space(embeddings: Floats, people: Ints) -> Arrays:
    """Whiten what varies within a person, and keep a cohort of good and bad pictures."""
    within = embeddings - 0.85 * _means_by_person(embeddings, people)
    white = whitening(np.cov(within.T), ridge=0.5).astype(np.float32)
    members = np.random.default_rng(0).permutation(len(embeddings))[:COHORT_PICTURES]
    points = embeddings[members] @ white
    apart = np.where(people[members, None] == people[members], np.inf, distances(points, points))
    return {
        "whitening": white,
        "cohort": embeddings[members].astype(np.float16),
        "most_room": np.array(np.quantile(room(apart), 0.9)),
    }


def mirrored(jets: Floats, orientations: int) -> Floats:
    laid_out = jets.reshape(len(jets), grid.ROWS, grid.COLUMNS, -1, orientations)
    return laid_out[:, :, ::-1][..., -np.arange(orientations)].reshape(jets.shape)


def _means_by_person(values: Floats, people: Ints) -> Floats:
    """For each shot, the mean over the shots of its person."""
    names, places = np.unique(people, return_inverse=True)
    return np.stack([values[people == name].mean(axis=0) for name in names])[places]


def _covariances(deviations: Floats) -> Floats:
    """From (shots, NODES, filters) to (NODES, filters, filters)."""
    by_node = deviations.transpose(1, 0, 2)
    return np.asarray(by_node.mT @ by_node / len(deviations), np.float64)
