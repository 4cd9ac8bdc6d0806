"""The face's part of a pack, by either recipe, with trials to calibrate it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from tqdm import tqdm

from doorward.arrays import Arrays, Floats
from doorward.face import grid
from doorward.face.egm import Jets
from doorward.face.networks import Networks
from doorward.formats.pack import Recipe
from doorward_trainer.fitting.face.learning import (
    learn_embedding_space,
    learn_projection,
    mean_face,
    plain_projection,
)
from doorward_trainer.fitting.face.shots import Shot, take_shots
from doorward_trainer.fitting.face.trials import held_out_trials, joined
from doorward_trainer.fitting.fitted import Fitted, Trials
from doorward_trainer.manifest import Row

FOLDS = 3
# On a straightened face. The paper's nodes all count alike, so none of them may fall on the backdrop.
FACE_WIDTH_PX: dict[Recipe, float] = {"default": 48, "paper": 64}

SETTINGS: dict[Recipe, Arrays] = {
    "default": {
        "wavelengths_px": np.array([3.0, 4.4, 6.5, 9.5]),
        "orientations": np.array(8),
        "envelope": np.array(3.7),
        "normalise": np.array(True),
        "stiffness": np.array(0.25),
    },
    "paper": {
        "wavelengths_px": np.array([5.0, 7.0, 10.0]),
        "orientations": np.array(6),
        "envelope": np.array(4.5),
        "normalise": np.array(False),
        "stiffness": np.array(0.005),
    },
}


def fit_face(rows: Sequence[Row], recipe: Recipe, networks: Networks) -> Fitted:
    """Fit on the rows that have a face. Without the embedding network, the part has no such expert."""
    return fit_shots(take_shots(rows, networks, with_embedding=recipe == "default"), recipe, networks)


def fit_shots(shots: Sequence[Shot], recipe: Recipe, networks: Networks) -> Fitted:
    # A mean of all faces tells nothing of any one, so the folds can share the mould and the jets.
    mould = mean_face(
        [shot.portrait.mesh for shot in shots if shot.careful], FACE_WIDTH_PX[recipe], flat=recipe == "paper"
    )
    fixed = {**SETTINGS[recipe], **mould, "same_face": np.array(-np.inf)}
    extractor = Jets(fixed)
    jets = np.stack([grid.at_home(extractor.lattice(shot.portrait)) for shot in shots])

    folds = np.unique([shot.person for shot in shots], return_inverse=True)[1] % FOLDS
    pieces: list[Trials] = []
    for fold in tqdm(range(FOLDS), desc="Face trials", disable=None):
        trained = folds != fold
        part = {**fixed, **_learn(list(compress(shots, trained)), jets[trained], recipe)}
        held_out = list(compress(shots, ~trained))
        pieces.extend(held_out_trials(part, held_out, jets[trained], networks, np.random.default_rng(fold)))
    trials = joined(pieces)
    return Fitted({**fixed, **_learn(shots, jets, recipe), "same_face": _same_face(trials)}, trials)


def _learn(shots: Sequence[Shot], jets: Floats, recipe: Recipe) -> Arrays:
    if recipe == "paper":
        return plain_projection(jets.shape[-1])
    people = np.array([shot.person for shot in shots])
    embeddings = [shot.embedding for shot in shots if shot.embedding is not None]
    return {
        **learn_projection(jets, people, int(SETTINGS[recipe]["orientations"])),
        **(learn_embedding_space(np.stack(embeddings), people) if embeddings else {}),
    }


def _same_face(trials: Trials) -> Floats:
    """The score that frames of one attempt must reach against each other.

    They are far more alike than the genuine trials, which differ in light, pose and expression. So the
    limit can stop all but one stranger in 1,000, unless that would refuse over half of those trials.
    """
    scores = trials.scores["egm"]
    return np.array(min(np.quantile(scores[~trials.genuine], 0.999), np.median(scores[trials.genuine])))
