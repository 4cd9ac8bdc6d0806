"""The lips' world model.

Few people are ever filmed saying every digit, so it is put together from two parts: where people's lips lie
on average, which photos show too, and how each state of each digit departs from a person's own average.
"""

from collections.abc import Sequence

import numpy as np

from doorward.arrays import Floats, Ints
from doorward.formats.pack import Recipe
from doorward.lips.digits import MAX_STATES, DigitModels, Saying, sayings, single_gaussians, statistics
from doorward.lips.experts import Utterance
from doorward.lips.shape import FEATURES
from doorward.lips.stream import MIN_FRAMES
from doorward.media import DIGITS

_ITERATIONS = 4
_RELEVANCE_FRAMES = 8.0
_MIN_VARIANCE = 1e-6
# Backgrounds show one sitting each. Another day is taken to add this share of the variance between people.
_ANOTHER_DAY = 0.5


def fit_world(people: Sequence[Sequence[Utterance]], recipe: Recipe) -> DigitModels:
    """`people` holds each person's utterances. Those without digits still show how the lips look."""
    frames = [np.concatenate([utterance.lips.features for utterance in own]) for own in people]
    # Each person counts once, however long they were filmed.
    within = np.mean([own.var(axis=0) for own in frames if len(own) > MIN_FRAMES], axis=0) + _MIN_VARIANCE
    centres = np.stack([own.mean(axis=0) for own in frames])
    between = centres.var(axis=0, ddof=1)
    if recipe != "paper":
        within = within + _ANOTHER_DAY * between

    said = [
        (digit, features - centre)
        for own, centre in zip(people, centres, strict=True)
        for utterance in own
        if utterance.lips.problem is None
        for digit, features in sayings(utterance)
    ]
    state_digits, stay = _topology(said)
    prior = single_gaussians(np.zeros((len(stay), FEATURES)), np.tile(within, (len(stay), 1)), stay)
    model = prior
    for _ in range(_ITERATIONS):
        collected = statistics(model, state_digits, said)
        # Aligned by the last model, but drawn towards the first: a digit may have been filmed only once.
        collected.model = prior
        model = collected.adapt(_RELEVANCE_FRAMES)
    means = model.means[:, 0] + centres.mean(axis=0)
    return DigitModels(state_digits, means, stay, within, between, recipe == "paper")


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
