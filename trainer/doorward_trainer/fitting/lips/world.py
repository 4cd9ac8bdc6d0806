"""The lips' world model.

Few people are ever filmed saying every digit, so it is put together from two parts: where people's lips lie
on average, which photos show too, and how each state of each digit departs from a person's own average.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.linalg

from doorward.arrays import Floats, Ints
from doorward.formats.pack import Recipe
from doorward.lips.digits import MAX_STATES, DigitModels, Saying, sayings, single_gaussians, statistics
from doorward.lips.experts import Utterance
from doorward.lips.shape import FEATURES
from doorward.media import DIGITS

_ITERATIONS = 4
_RELEVANCE_FRAMES = 8.0
_SHRINKAGE = 0.2  # of a covariance towards its diagonal


def fit_world(people: Sequence[Sequence[Utterance]], recipe: Recipe) -> DigitModels:
    """`people` holds each person's utterances. Those without digits still show how that person's lips look."""
    frames = [np.concatenate([utterance.lips.features for utterance in own]) for own in people]
    # Each person counts once, however long they were filmed.
    within = np.mean([np.cov(own.T) for own in frames if len(own) > FEATURES], axis=0)
    centres = np.stack([own.mean(axis=0) for own in frames])
    between = np.cov(centres.T)
    within, between = _shrunk(within), _shrunk(between)
    rotation = np.eye(FEATURES) if recipe == "paper" else scipy.linalg.eigh(between, within)[1]
    within, between = (np.diag(rotation.T @ each @ rotation) for each in (within, between))

    said = [
        (digit, (features - centre) @ rotation)
        for own, centre in zip(people, centres, strict=True)
        for utterance in own
        if utterance.lips.problem is None
        for digit, features in sayings(_digits_only(utterance))
    ]
    state_digits, stay = _topology(said)
    prior = single_gaussians(np.zeros((len(stay), FEATURES)), np.tile(within, (len(stay), 1)), stay)
    model = prior
    for _ in range(_ITERATIONS):
        collected = statistics(model, state_digits, said)
        # Aligned by the last model, but drawn towards the first: a digit may have been filmed only once.
        collected.model = prior
        model = collected.adapt(_RELEVANCE_FRAMES)
    means = model.means[:, 0] + centres.mean(axis=0) @ rotation
    return DigitModels(state_digits, rotation, means, stay, within, between, recipe == "paper")


def _digits_only(utterance: Utterance) -> Utterance:
    places = [place for place, word in enumerate(utterance.words) if word in DIGITS]
    words = tuple(utterance.words[place] for place in places)
    return replace(utterance, words=words, spans_s=utterance.spans_s[places])


def _topology(said: Sequence[Saying]) -> tuple[Ints, Floats]:
    """Each state's digit and chance of staying. The shortest three digits get one state, the others two."""
    usual = np.mean([len(features) for _, features in said])
    lengths = np.array(
        [
            np.mean([usual, *(len(each) for label, each in said if label == digit)])
            for digit in range(len(DIGITS))
        ]
    )
    states = np.where(lengths < np.quantile(lengths, 1 / 3), 1, MAX_STATES)
    return np.repeat(np.arange(len(DIGITS)), states), np.repeat(1 - states / lengths, states).clip(0.5, 0.95)


def _shrunk(covariance: Floats) -> Floats:
    return (1 - _SHRINKAGE) * covariance + np.diag(_SHRINKAGE * np.diag(covariance) + 1e-6)
