"""What the two experts learn from background speakers: the world's spectra, whitenings and a cohort."""

from collections.abc import Sequence

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.voice.features import COSINES
from doorward.voice.offsets import StateSpectra
from doorward.voice.sphericity import Sphericity, covariance
from doorward.voice.words import GAP, OH, World
from doorward_trainer.fitting.voice.sittings import Heard, Sitting

_SPHERICITY_CEPSTRA = 26
# Added to whitened covariances, since four digits hold too few frames for so many dimensions.
_SPHERICITY_RIDGE = 0.15
_MOST_COHORT = 100


def fit_offsets(world: World, sittings: Sequence[Sitting]) -> Arrays:
    enrolled = [_state_spectra(world, sitting.enrolment) for sitting in sittings]
    everyone = StateSpectra(
        *(np.stack(arrays) for arrays in zip(*(vars(e).values() for e in enrolled), strict=True))
    )
    weights = (everyone.counts > 0)[..., None] * everyone.trust
    centres = np.zeros_like(everyone.spectra[0])
    # People said different digits, so their colours and the centres must be estimated in turn.
    for _ in range(3):
        _, colours = everyone.offsets(centres)
        colours -= colours.mean(axis=0)
        centres = (weights * (everyone.spectra - colours[:, None])).sum(axis=0) / (weights.sum(axis=0) + 1e-6)
    if not everyone.counts[:, world.states_of(OH)].any():
        centres[world.states_of(OH)] = centres[world.states_of(0)]

    state_changes, colour_changes = [], []
    for sitting, own in zip(sittings, enrolled, strict=True):
        for answer in sitting.answers:
            heard = _state_spectra(world, [answer])
            counts = heard.counts * (own.counts > 0)
            changes, colour = StateSpectra(counts, heard.spectra, heard.trust).offsets(own.spectra)
            state_changes.append((changes * counts[:, None] ** 0.25)[counts > 0])
            colour_changes.append(colour)
    by_state, by_colour = (
        _unit_trace(covariance(np.vstack(each))) for each in (state_changes, colour_changes)
    )
    return {
        "centres": centres.astype(np.float32),
        "state_whitening": _whitening(by_state, 0.02),
        "colour_whitening": _whitening(by_colour + 0.5 * by_state, 0.01),
    }


def fit_sphericity(sittings: Sequence[Sitting]) -> Arrays:
    enrolments = [[heard.features for heard in sitting.enrolment] for sitting in sittings]
    plain = Sphericity({"projection": COSINES[:, :_SPHERICITY_CEPSTRA], "ridge": np.array(0.0)})
    typical = np.mean([plain.covariance(enrolment) for enrolment in enrolments], axis=0)
    arrays = {
        "projection": COSINES[:, :_SPHERICITY_CEPSTRA] @ _whitening(typical, 1e-6),
        "ridge": np.array(_SPHERICITY_RIDGE),
    }
    cohort = [
        Sphericity(arrays).covariance(each) for each in enrolments[:: len(enrolments) // _MOST_COHORT + 1]
    ]
    return {**arrays, "cohort": np.array(cohort, np.float16)}


def _state_spectra(world: World, recordings: Sequence[Heard]) -> StateSpectra:
    states = []
    for heard in recordings:
        alignment = world.align(world.fits(heard.features), heard.words)
        states.append(alignment.states if alignment else np.full(len(heard.features.speech), GAP))
    features = [heard.features for heard in recordings]
    return StateSpectra.of(features, np.concatenate(states), np.arange(world.word_states))


def _unit_trace(matrix: Floats) -> Floats:
    return np.asarray(matrix / np.trace(matrix))


def _whitening(matrix: Floats, ridge: float) -> Floats:
    """`ridge` is a share of the mean variance."""
    variances, axes = np.linalg.eigh(matrix)
    return np.asarray(axes / np.sqrt(variances + ridge * variances.mean()), np.float32)
