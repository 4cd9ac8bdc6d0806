"""What the two experts learn from background speakers: the world's spectra, whitenings and a cohort.

A few speakers cannot show how voices vary, and that hardly depends on the language. So each fit may start
from the `earlier` arrays of the pack that it builds on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from doorward.arrays import Arrays, Floats
from doorward.voice.features import COSINES
from doorward.voice.offsets import StateSpectra
from doorward.voice.sphericity import Sphericity
from doorward.voice.words import GAP, OH, World
from doorward_trainer.fitting.voice.sittings import Heard, Sitting
from doorward_trainer.fitting.whitening import whitening

_SPHERICITY_CEPSTRA = 26
# Added to whitened covariances, since four digits hold too few frames for so many dimensions.
_SPHERICITY_RIDGE = 0.25
_MOST_COHORT = 200
_CENTRE_CEPSTRA = 10
# How many sittings the earlier pack's scatter counts as.
_EARLIER_SITTINGS = 100


@dataclass(frozen=True)
class Measured:
    """One sitting, by the world's states."""

    enrolled: StateSpectra
    # Each (BANDS, BANDS): how the answers stray from the enrolment.
    state_scatter: Floats
    colour_scatter: Floats

    @classmethod
    def of(cls, world: World, sitting: Sitting) -> Self:
        own = _state_spectra(world, sitting.enrolment)
        by_state, by_colour = [], []
        for answer in sitting.answers:
            heard = _state_spectra(world, [answer])
            counts = heard.counts * (own.counts > 0)
            changes, colour = StateSpectra(counts, heard.spectra, heard.trust).offsets(own.spectra)
            by_state.append((changes * counts[:, None] ** 0.25)[counts > 0])
            by_colour.append(colour)
        states, colours = np.vstack(by_state), np.vstack(by_colour)
        return cls(own, states.T @ states, colours.T @ colours)


def fit_offsets(world: World, sittings: Sequence[Measured], earlier: Arrays | None) -> Arrays:
    scatters = {}
    for name in ("state_scatter", "colour_scatter"):
        total = np.sum([getattr(each, name) for each in sittings], axis=0)
        total *= len(sittings) / np.trace(total)
        total += _EARLIER_SITTINGS * earlier[name] if earlier else 0
        scatters[name] = total / np.trace(total)
    by_state, by_colour = scatters["state_scatter"], scatters["colour_scatter"]
    return {
        **scatters,
        "centres": _centres(world, [each.enrolled for each in sittings]),
        "state_whitening": whitening(by_state, 0.08).astype(np.float32),
        "colour_whitening": whitening(by_colour + 0.5 * by_state, 0.01).astype(np.float32),
    }


def fit_sphericity(sittings: Sequence[Sitting], earlier: Arrays | None) -> Arrays:
    enrolments = [[heard.features for heard in sitting.enrolment] for sitting in sittings]
    arrays = {"projection": COSINES[:, :_SPHERICITY_CEPSTRA], "ridge": np.array(0.0)}
    if earlier:
        arrays = dict(earlier)
    else:
        typical = np.mean([Sphericity(arrays).covariance(enrolment) for enrolment in enrolments], axis=0)
        projection = arrays["projection"] @ whitening(typical, 1e-6).astype(np.float32)
        arrays = {"projection": projection, "ridge": np.array(_SPHERICITY_RIDGE)}
    measure = Sphericity(arrays)
    cohort = [*arrays.get("cohort", ()), *map(measure.covariance, enrolments)]
    kept = np.random.default_rng(0).permutation(len(cohort))[:_MOST_COHORT]
    return {**arrays, "cohort": np.array(cohort, np.float16)[kept]}


def _centres(world: World, enrolled: Sequence[StateSpectra]) -> Floats:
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
    # Finer detail belongs to the background's own voices, and would make those who differ from them alike.
    smooth = COSINES[:, :_CENTRE_CEPSTRA]
    return np.asarray(centres @ smooth @ smooth.T, np.float32)


def _state_spectra(world: World, recordings: Sequence[Heard]) -> StateSpectra:
    states = []
    for heard in recordings:
        alignment = world.align(world.fits(heard.features), heard.words)
        states.append(alignment.states if alignment else np.full(len(heard.features.speech), GAP))
    features = [heard.features for heard in recordings]
    return StateSpectra.of(features, np.concatenate(states), np.arange(world.word_states))
