"""Hidden Markov models of the lips through each digit, client against world (Jourlin et al., 4.3)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from doorward import hmm
from doorward.arrays import Arrays, Floats, Ints
from doorward.lips.stream import NOT_A_DIGIT, Utterance, at_times

# Whatever the camera's rate, the models see the paper's.
FRAME_RATE_HZ = 25
MAX_STATES = 2
_ITERATIONS = 3
_RELEVANCE_FRAMES = 24.0
_VARIANCE_FLOOR = 0.5  # of `DigitModels.within`

Saying = tuple[int, Floats]  # a digit, and its features (frames, FEATURES)


def sayings(utterance: Utterance) -> list[Saying]:
    """Cut the lips' features where the voice found the digits."""
    lips, found = utterance.lips, []
    for digit, (start_s, end_s) in zip(utterance.digits.tolist(), utterance.spans_s.tolist(), strict=True):
        if digit != NOT_A_DIGIT:
            frames = max(round((end_s - start_s) * FRAME_RATE_HZ), MAX_STATES)
            moments_s = start_s + np.arange(0.5, frames) * ((end_s - start_s) / frames)
            found.append((digit, at_times(lips.times_s, lips.features, moments_s)))
    return found


def statistics(model: hmm.Model, state_digits: Ints, said: Sequence[Saying]) -> hmm.Statistics:
    collected = hmm.Statistics(model)
    for digit in sorted({digit for digit, _ in said}):
        chain = hmm.Graph.chain(np.flatnonzero(state_digits == digit).tolist())
        collected.collect(chain, [features for label, features in said if label == digit])
    return collected


@dataclass(frozen=True)
class LipGallery:
    """The world model, then each person's."""

    coefficients: Floats  # (states, 1 + people, 2 * FEATURES + 1)
    stay: Floats  # (states, 1 + people)


@dataclass(frozen=True)
class DigitModels:
    state_digits: Ints  # (states,) the digit that each belongs to; one or two in a row for each
    means: Floats  # (states, FEATURES) the world's
    stay: Floats  # (states,)
    within: Floats  # (FEATURES,) variance of one person's frames about their mean
    between: Floats  # (FEATURES,) variance of people's means
    # The paper trains each client by Baum-Welch and multiplies the digits' ratios. Otherwise clients are
    # adapted from the world, and the ratio is per frame, so that slow speech is not more convincing.
    as_published: bool

    def enrol(self, said: Sequence[Saying]) -> Arrays:
        own_mean = np.concatenate([features for _, features in said]).mean(axis=0)
        means = self.means - self.means.mean(axis=0) + own_mean
        model = single_gaussians(means, np.broadcast_to(self.within, means.shape), self.stay)
        if self.as_published:
            for _ in range(_ITERATIONS):
                model = statistics(model, self.state_digits, said).reestimate(_VARIANCE_FLOOR * self.within)
        else:
            model = statistics(model, self.state_digits, said).adapt(_RELEVANCE_FRAMES)
        template = {"means": model.means[:, 0], "variances": model.variances[:, 0], "stay": model.stay}
        return {name: array.astype(np.float32) for name, array in template.items()}

    def gallery(self, templates: Arrays) -> LipGallery:
        variances = np.broadcast_to(self.within + self.between, self.means.shape)
        model = single_gaussians(
            *(
                np.concatenate([world[None], templates[name]]).swapaxes(0, 1)
                for name, world in (("means", self.means), ("variances", variances), ("stay", self.stay))
            )
        )
        return LipGallery(model.coefficients()[0], model.stay)

    def score(self, said: Iterable[Saying], gallery: LipGallery) -> Floats:
        """Each person's log-likelihood ratio to the world, (people,)."""
        totals, frames = np.zeros(gallery.stay.shape[1]), 0
        for digit, features in said:
            states = slice(*np.searchsorted(self.state_digits, (digit, digit + 1)))
            emissions = hmm.component_scores(gallery.coefficients[states], hmm.powers(features))
            totals += hmm.viterbi(hmm.Graph.chain(range(len(emissions))), emissions, gallery.stay[states])
            frames += len(features)
        ratios: Floats = totals[1:] - totals[0]
        return ratios if self.as_published else ratios / frames


def single_gaussians(means: Floats, variances: Floats, stay: Floats) -> hmm.Model:
    return hmm.Model(np.ones((*stay.shape, 1)), means[..., None, :], variances[..., None, :], stay)
