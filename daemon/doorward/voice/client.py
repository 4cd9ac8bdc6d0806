"""A person's own word models, learnt from their enrolment in whatever language they speak."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from doorward import hmm
from doorward.arrays import Arrays, Floats
from doorward.voice.challenge import leads
from doorward.voice.probe import VoiceProbe
from doorward.voice.words import (
    GAP,
    WORST_FRAME,
    Alignment,
    Fits,
    World,
    forms,
    guess_spans,
    state_sums,
)

# Someone speaks the pack's language if the world models pick this share of their digits. Chance is a tenth.
_NATIVE_SHARE = 0.5
_REALIGNMENTS = 2
# How many frames of a person's own the world's mean and variance count as.
_MEAN_RELEVANCE = 5.0
_VARIANCE_RELEVANCE = 30.0
# The squared distance of a held-out speaker's state from the world's, as a share of its variance.
_USUAL_DEPARTURE = 0.65
# In reading digits, the weight of a person's own models beside the world's.
_OWN_WEIGHT = 0.9
_BAUM_WELCH_ROUNDS = 3
# Three sayings cannot show how much a state varies, so it varies at least this share of the world's.
_LEAST_VARIANCE = 0.5


@dataclass(frozen=True)
class Client:
    """One Gaussian for each of the world's word states. Arrays of a gallery have `people` as a first axis."""

    native: bool  # whether the world's digits are this person's too
    means: Floats  # (word states, dimensions)
    variances: Floats
    stay: Floats  # (word states,)
    counts: Floats  # (word states,) frames of enrolment; none for a form of zero that was not said

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        names = ("means", "variances", "stay", "counts")
        return cls(bool(arrays["native"]), *(arrays[name].astype(np.float32) for name in names))

    def to_arrays(self) -> Arrays:
        return {
            name: np.asarray(value, bool if name == "native" else np.float16)
            for name, value in vars(self).items()
        }

    def fits(self, probe: VoiceProbe) -> Fits:
        """The probe against this person's digits, helped by the world's if they are the same words."""
        model = hmm.Model(
            np.ones_like(self.stay)[:, None], self.means[:, None], self.variances[:, None], self.stay
        )
        emissions = hmm.component_scores(model.coefficients(), hmm.powers(probe.features.frames))[0]
        known = self.counts > 0
        world = probe.fits
        # In pauses the world's silence is the measure. In speech it is the person's own best state.
        best = np.maximum(emissions[known].max(axis=0), world.best + world.gap)
        own = np.clip(emissions - best, -WORST_FRAME, 0)
        if self.native:
            return Fits(_OWN_WEIGHT * own + (1 - _OWN_WEIGHT) * world.states, world.gap, best)
        own[~known] = -WORST_FRAME
        return Fits(own, world.gap, best)


def speaks_world_language(world: World, probes: Sequence[VoiceProbe]) -> bool:
    right = np.concatenate([leads(world, probe.fits, probe.words).over_rivals > 0 for probe in probes])
    return bool(right.mean() >= _NATIVE_SHARE)


def segment(world: World, probes: Sequence[VoiceProbe], native: bool) -> list[Alignment]:
    """Each enrolment recording's digits and states."""
    alignments = [_first_alignment(world, probe, native) for probe in probes]
    for _ in range(_REALIGNMENTS):
        for index, probe in enumerate(probes):
            # A recording's own frames would hold its boundaries where they are, so they count for little.
            weights = [0.05 if other == index else 1.0 for other in range(len(probes))]
            client = adapt(world, probes, alignments, native=native, weights=weights)
            fits = client.fits(probe).without_strays(probe.features)
            alignments[index] = world.align(fits, probe.words) or alignments[index]
    return alignments


def _first_alignment(world: World, probe: VoiceProbe, native: bool) -> Alignment:
    by_world = world.align(probe.fits.without_strays(probe.features), probe.words)
    assert by_world, "A probe without a problem is long enough for its words."
    spans = None if native else guess_spans(probe.features, len(probe.words))
    if spans is None:
        return by_world
    return world.spread(spans, [forms(word)[0] for word in probe.words], len(by_world.states))


def adapt(
    world: World,
    probes: Sequence[VoiceProbe],
    alignments: Sequence[Alignment],
    *,
    native: bool,
    weights: Sequence[float] | None = None,
) -> Client:
    """MAP estimates, with the world's states as the prior. Another language takes only their spread."""
    moments = sum(
        weight * state_sums(alignment.states, hmm.powers(probe.features.frames), world.word_states)
        for probe, alignment, weight in zip(probes, alignments, weights or [1.0] * len(probes), strict=True)
    )
    prior_means, prior_variances = world.pooled.means[:, 0], world.pooled.variances[:, 0]
    squares, sums, counts = np.split(moments, [prior_means.shape[1], -1], axis=1)
    relevance = _mean_relevance(world, sums, counts) if native else 1e-4
    if not native:
        prior_variances = prior_variances.mean(axis=0)
    means = (sums + relevance * prior_means) / (counts + relevance)
    scatter = np.maximum(squares - 2 * means * sums + counts * means**2, 0)
    variances = (scatter + _VARIANCE_RELEVANCE * prior_variances) / (counts + _VARIANCE_RELEVANCE)
    return Client(native, means, variances, world.pooled.stay, counts[:, 0])


def _mean_relevance(world: World, sums: Floats, counts: Floats) -> Floats:
    """(word states, 1). The further a word is from the world's, as in an accent, the less that can teach."""
    means, variances, frames = world.pooled.means[:, 0], world.pooled.variances[:, 0], counts[:, 0] + 1e-6
    apart = np.mean((sums - counts * means) ** 2 / variances, axis=1) / frames
    by_word = np.add.reduceat(apart, world.starts[:-1]) / np.add.reduceat(frames, world.starts[:-1])
    shares = (_USUAL_DEPARTURE / np.maximum(by_word, _USUAL_DEPARTURE)) ** 2
    return np.repeat(_MEAN_RELEVANCE * shares, np.diff(world.starts))[:, None]


def retrain(
    world: World, start: Client, probes: Sequence[VoiceProbe], alignments: Sequence[Alignment]
) -> Client:
    """The papers' client: maximum likelihood on the segmented digits, by Baum-Welch."""
    sayings: dict[int, list[Floats]] = {}
    for probe, alignment in zip(probes, alignments, strict=True):
        for first, stop in alignment.spans:
            if alignment.states[first] != GAP:
                sayings.setdefault(world.form_of(alignment.states[first]), []).append(
                    probe.features.frames[first:stop]
                )
    model = hmm.Model(world.pooled.weights, start.means[:, None], start.variances[:, None], start.stay)
    for _ in range(_BAUM_WELCH_ROUNDS):
        statistics = hmm.Statistics(model)
        for form, utterances in sayings.items():
            statistics.collect(hmm.Graph.chain(world.states_of(form).tolist()), utterances)
        model = statistics.reestimate(_LEAST_VARIANCE * world.pooled.variances.mean(axis=0))
    return Client(start.native, model.means[:, 0], model.variances[:, 0], model.stay, start.counts)
