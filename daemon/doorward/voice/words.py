"""Word models: the world's digits and silences, and finding given words in a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from doorward import hmm
from doorward.arrays import Arrays, Floats, Ints
from doorward.media import DIGITS, Words
from doorward.voice.features import Features
from doorward.voice.spectrum import DB, total_levels

# Zero has a second form. A language that has none holds its zero twice.
VOCABULARY = (*DIGITS, "oh")
OH = VOCABULARY.index("oh")
# Before the first word, between words, and after the last.
SILENCES = 3
GAP = -1

# No frame counts against a state by more than this, in nats: a bang must not outweigh a word.
WORST_FRAME = 30.0
# What a gap pays, in nats a frame, for holding speech or noise instead of silence.
_STRAY_COST = 14.0
_UNKNOWN_WORD_COST = 4.0
_UNKNOWN_WORD_FRAMES = 10


def forms(word: str) -> tuple[int, ...]:
    """The entries of VOCABULARY that a word may be said as: none, if it is not a digit."""
    if word == "0":
        return (0, OH)
    return (VOCABULARY.index(word),) if word in VOCABULARY else ()


@dataclass(frozen=True)
class Fits:
    """How well each frame fits each state, in nats relative to `best`, and no worse than WORST_FRAME."""

    states: Floats  # (word states, frames)
    gap: Floats  # (frames,) between words: silence, or at a cost anything else
    best: Floats  # (frames,) the log density of the best state

    def without_strays(self, features: Features) -> Self:
        """For a recording that holds its words and no more. A gap cannot then swallow an unusual one."""
        return replace(self, gap=np.where(features.is_loud, -WORST_FRAME, self.gap))


@dataclass(frozen=True)
class Alignment:
    states: Ints  # (frames,) each frame's word state, or GAP
    spans: Ints  # (words, 2) each word's first frame, and the one after its last


@dataclass(frozen=True)
class World:
    model: hmm.Model  # the states of each word of VOCABULARY in turn, then the silences
    starts: Ints  # (len(VOCABULARY) + 1,) where each word's states start, and the last one's stop

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        names = ("weights", "means", "variances", "stay")
        return cls(hmm.Model(*(arrays[name].astype(np.float32) for name in names)), arrays["starts"])

    def to_arrays(self) -> Arrays:
        model = {name: array.astype(np.float32) for name, array in vars(self.model).items()}
        return {**model, "starts": self.starts}

    @property
    def word_states(self) -> int:
        return int(self.starts[-1])

    def states_of(self, form: int) -> Ints:
        return np.arange(self.starts[form], self.starts[form + 1])

    def form_of(self, state: int) -> int:
        return int(np.searchsorted(self.starts, state, "right")) - 1

    @cached_property
    def layout(self) -> Ints:
        """(most states, len(VOCABULARY)): all words side by side. Shorter ones repeat some states."""
        most = np.diff(self.starts).max()
        return np.stack([a + np.arange(most) * (b - a) // most for a, b in pairwise(self.starts)], axis=1)

    @cached_property
    def _coefficients(self) -> Floats:
        return self.model.coefficients().astype(np.float32)

    @cached_property
    def pooled(self) -> hmm.Model:
        """The word states, each with one Gaussian in place of its mixture."""
        weights = self.model.weights[:-SILENCES, :, None]
        means = self.model.means[:-SILENCES]
        mean = (weights * means).sum(axis=1, keepdims=True)
        variance = (weights * (self.model.variances[:-SILENCES] + (means - mean) ** 2)).sum(
            axis=1, keepdims=True
        )
        return hmm.Model(np.ones((len(mean), 1), np.float32), mean, variance, self.model.stay[:-SILENCES])

    def log_emissions(self, frames: Floats) -> Floats:
        """(states, frames), with the silences."""
        return hmm.mix(hmm.component_scores(self._coefficients, hmm.powers(frames)))

    def fits(self, features: Features) -> Fits:
        emissions = self.log_emissions(features.frames)
        best = emissions.max(axis=0)
        relative = np.maximum(emissions - best, -WORST_FRAME)
        # The detector knows noises that the silence models do not.
        gap = np.maximum(relative[-SILENCES:].max(axis=0), -_STRAY_COST * np.minimum(2 * features.speech, 1))
        return Fits(relative[:-SILENCES], gap, best)

    def align(self, fits: Fits, words: Words) -> Alignment | None:
        """Viterbi segmentation, or None if the sound is too short. A word that is no digit fits anything."""
        gap, unknown = self.word_states, self.word_states + 1
        graph = hmm.Graph()
        ends: tuple[int, ...] = (hmm.START, graph.add([gap], (hmm.START,)))
        owners = [GAP]
        for position, word in enumerate(words):
            chains = [self.states_of(form).tolist() for form in forms(word)]
            chains = chains or [[unknown] * _UNKNOWN_WORD_FRAMES]
            ends = tuple(graph.add(chain, ends) for chain in chains)
            ends = (*ends, graph.add([gap], ends))
            owners += [position] * sum(map(len, chains)) + [GAP]
        graph.ends = ends
        any_speech = np.minimum(-_STRAY_COST - fits.gap, -_UNKNOWN_WORD_COST)
        emissions = np.vstack([fits.states, fits.gap, any_speech])
        _, path = hmm.align(graph, emissions[graph.model_states], np.full(len(owners), 0.5))
        if not len(path):
            return None
        states = np.array(graph.model_states)[path]
        return Alignment(np.where(states < gap, states, GAP), _spans(np.array(owners)[path], len(words)))

    def spread(self, spans: Ints, said: Sequence[int], frames: int) -> Alignment:
        """A first alignment that gives each state of the forms `said` an equal share of its word's span."""
        states = np.full(frames, GAP)
        for (start, stop), form in zip(spans, said, strict=True):
            own = self.states_of(form)
            states[start:stop] = own[np.arange(stop - start) * len(own) // (stop - start)]
        return Alignment(states, spans)


def guess_spans(features: Features, count: int) -> Ints | None:
    """Find so many words in any language, by the dips in loudness. None if the sound is too short."""
    loudness = features.speech / (1 + np.exp(-(total_levels(features.spectra) + 20 * DB) / (4 * DB)))
    # A least length keeps a stop inside one word from passing for the pause between two.
    least = max(4, int(0.7 * loudness.sum() / count))
    graph = hmm.Graph.chain([0, *([1] * least + [0]) * count])
    emissions = np.stack([-2 * loudness, loudness - 1])[graph.model_states]
    _, path = hmm.align(graph, emissions, np.full(len(emissions), 0.5))
    return _spans(np.where(path % (least + 1), path // (least + 1), GAP), count) if len(path) else None


def _spans(owners: Ints, count: int) -> Ints:
    frames = np.flatnonzero(owners != GAP)
    edges = np.searchsorted(owners[frames], np.arange(count + 1))
    return np.stack([frames[edges[:-1]], frames[edges[1:] - 1] + 1], axis=1)


def state_sums(states: Ints, values: Floats, count: int) -> Floats:
    """(count, dimensions): for each state, the sum of its frames' `values`."""
    sums: Floats = (states == np.arange(count)[:, None]).astype(np.float32) @ values
    return sums
