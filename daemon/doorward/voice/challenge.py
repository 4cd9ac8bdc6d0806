"""Were these digits said, in this order, and no others?

The prompt's best path is compared with every path that changes one digit, leaves one out or adds one. All of
them share the prompt's beginnings and endings, so one pass forwards and one backwards score them all.
"""

from dataclasses import dataclass

import numpy as np

from doorward import hmm
from doorward.arrays import Floats, Ints
from doorward.media import Words
from doorward.voice.features import Features
from doorward.voice.words import VOCABULARY, Fits, World, forms

# All in nats. A rival may fit a clear digit a little better than the prompted one before it is believed. A
# digit under noise must win outright, or drowning one would save an impostor from having a recording of it.
_CLARITIES = (0.4, 0.9)
# For each frame of the answer's mean digit, since a quick talker's wrong digit shows in fewer frames.
_RIVAL_ALLOWANCES = (-3.0, 1.9)
_LONGEST_DIGIT_FRAMES = 60
# Loud cells of the spectrum count more in a digit's clarity, by this power of their level.
_LOUDNESS_EXPONENT = 0.3
# Digits too many must fit this well before they are believed; coughs and echoes fit some digit a little.
EXTRA_ALLOWANCE = 300.0


@dataclass(frozen=True)
class Leads:
    """By how many nats the prompt beats its changes."""

    over_rivals: Floats  # (words,) the best other digit in this place
    over_nothing: Floats  # (words,) no digit in this place
    over_extras: float  # added up: one more digit in each gap after the first, and two more before it

    def margin(self, features: Features, spans: Ints) -> float:
        """Positive if the prompt was said. `spans` is (words, 2) in frames."""
        weights = np.exp(_LOUDNESS_EXPONENT * features.spectra)
        clarities = [np.vdot(weights[a:b], features.trust[a:b]) / weights[a:b].sum() for a, b in spans]
        frames = min(float(np.diff(spans).mean()), _LONGEST_DIGIT_FRAMES)
        allowances = frames * np.interp(clarities, _CLARITIES, _RIVAL_ALLOWANCES)
        return float(
            min(
                (self.over_rivals + allowances).min(),
                self.over_nothing.min(),
                self.over_extras + EXTRA_ALLOWANCE,
            )
        )


def leads(world: World, fits: Fits, words: Words) -> Leads:
    """`words` are digits, and the sound is long enough to hold them."""
    digits = hmm.running_sums(fits.states)[world.layout]  # (states, VOCABULARY, frames + 1)
    gap = hmm.running_sums(fits.gap)

    # endings[k][t] scores frames t onwards as a gap and then words k onwards.
    gap_backwards = _backwards(gap)
    endings = [gap_backwards]
    for word in reversed(words):
        said = hmm.advance(endings[-1], _backwards(digits[::-1, forms(word)])).max(axis=0)
        endings.append(_past_gap(said, gap_backwards))
    endings = [ending[::-1] for ending in reversed(endings)]

    beginnings, rivals, any_digits = [gap], [], []
    for word in words:
        after = hmm.advance(beginnings[-1], digits)
        said = after[forms(word), :].max(axis=0)
        rivals.append(after[[form for form in range(len(VOCABULARY)) if form not in forms(word)]].max(axis=0))
        any_digits.append(np.maximum(said, rivals[-1]))
        beginnings.append(_past_gap(said, gap))
    any_digits.append(hmm.advance(beginnings[-1], digits).max(axis=0))

    prompt, with_extra = hmm.in_nats(endings[0][0]), _joined(any_digits, endings)
    # One stray word may come first, and it may well sound like a digit.
    second = hmm.advance(_past_gap(any_digits[0], gap), digits).max(axis=0)
    extras = with_extra - prompt
    extras[0] = _joined([second], endings[:1])[0] - max(prompt, with_extra[0])
    return Leads(
        prompt - _joined(rivals, endings[1:]),
        prompt - _joined(beginnings[:-1], endings[1:]),
        -float(np.maximum(extras, 0).sum()),
    )


def _backwards(sums: Ints) -> Ints:
    return sums[..., -1:] - sums[..., ::-1]


def _past_gap(entry: Ints, sums: Ints) -> Ints:
    return np.asarray(sums + np.maximum.accumulate(entry - sums))


def _joined(beginnings: list[Ints], endings: list[Ints]) -> Floats:
    """In nats, for each pair: the best path that passes from the one to the other at any frame."""
    return hmm.in_nats(np.add(beginnings, endings).max(axis=1))
