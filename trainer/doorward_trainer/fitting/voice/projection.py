"""The projection from a frame's surroundings to the features that best tell the words' states apart."""

from collections.abc import Iterable

import numpy as np

from doorward.arrays import Floats, Ints
from doorward.voice.features import CONTEXT_FRAMES, CUES, in_context
from doorward.voice.words import GAP, state_sums
from doorward_trainer.fitting.whitening import whitening

DIMENSIONS = 32
_RIDGE = 0.1
_FIRST_CEPSTRA = 13


def first_projection() -> Floats:
    """Cepstra with their slopes and bends, which serve until there are states to tell apart."""
    near = np.abs(CONTEXT_FRAMES) <= 4
    bend = near * (CONTEXT_FRAMES**2 - np.mean(CONTEXT_FRAMES[near] ** 2))
    shapes = np.stack([CONTEXT_FRAMES == 0, near * CONTEXT_FRAMES / 4, bend / 8], axis=1)
    return np.kron(shapes, np.eye(CUES, _FIRST_CEPSTRA)).astype(np.float32)


def fit_projection(aligned: Iterable[tuple[Floats, Ints]], word_states: int) -> Floats:
    """Fisher's discriminants, from recordings' cues with each frame's state. Gaps are left out."""
    size = len(CONTEXT_FRAMES) * CUES
    scatter, sums, counts = np.zeros((size, size)), np.zeros((word_states, size)), np.zeros(word_states)
    for cues, states in aligned:
        in_word = states != GAP
        vectors = in_context(cues)[in_word]
        scatter += vectors.T @ vectors
        sums += state_sums(states[in_word], vectors, word_states)
        counts += np.bincount(states[in_word], minlength=word_states)
    means = sums[counts > 0] / counts[counts > 0, None]
    within = (scatter - means.T @ sums[counts > 0]) / counts.sum()
    white = whitening(within, _RIDGE).astype(np.float32)
    _, axes = np.linalg.eigh(np.cov(means @ white, rowvar=False))
    return np.asarray(white @ axes[:, : -DIMENSIONS - 1 : -1], np.float32)
