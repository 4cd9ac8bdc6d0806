"""Were these digits said, in this order, and no others?

The prompt's best path is compared with every path that changes one digit, leaves one out or adds one. All of
them share the prompt's beginnings and endings, so one pass forwards and one backwards score them all.
"""

from dataclasses import dataclass

import numpy as np

from doorward import hmm
from doorward.arrays import Floats
from doorward.media import Words
from doorward.voice.words import VOCABULARY, Fits, World, forms

# All in nats. A rival digit may fit this much better than the prompted one before it is believed.
RIVAL_ALLOWANCE = 55.0
# A prompted digit must lead silence, or some other sound, by this much. In noise it may trail a little.
LEAST_PRESENCE = -30.0
# Digits too many must fit this well before they are believed; coughs and echoes fit some digit a little.
EXTRA_ALLOWANCE = 300.0


@dataclass(frozen=True)
class Leads:
    """By how many nats the prompt beats its changes."""

    over_rivals: Floats  # (words,) the best other digit in this place
    over_nothing: Floats  # (words,) no digit in this place
    over_extras: float  # added up: one more digit in each gap after the first, and two more before it

    @property
    def margin(self) -> float:
        """Positive if the prompt was said."""
        return float(
            min(
                self.over_rivals.min() + RIVAL_ALLOWANCE,
                self.over_nothing.min() - LEAST_PRESENCE,
                self.over_extras + EXTRA_ALLOWANCE,
            )
        )


def leads(world: World, fits: Fits, words: Words) -> Leads:
    """`words` are digits, and the sound is long enough to hold them."""
    digits = fits.states[world.layout]  # (states, VOCABULARY, frames)
    gap = np.concatenate([[0], np.cumsum(fits.gap)]).astype(np.float32)

    def past_gap(entry: Floats, sums: Floats) -> Floats:
        return np.asarray(sums + np.maximum.accumulate(entry - sums))

    # endings[k][t] scores frames t onwards as a gap and then words k onwards.
    gap_backwards = gap[-1] - gap[::-1]
    endings = [gap_backwards]
    for word in reversed(words):
        said = hmm.advance(endings[-1], digits[::-1, forms(word), ::-1]).max(axis=0)
        endings.append(past_gap(said, gap_backwards))
    endings = [ending[::-1] for ending in reversed(endings)]

    beginning = gap
    rivals, nothing, extras = [], [], []
    for place, word in enumerate(words):
        after = hmm.advance(beginning, digits)
        others = [form for form in range(len(VOCABULARY)) if form not in forms(word)]
        rivals.append((after[others].max(axis=0) + endings[place + 1]).max())
        nothing.append((beginning + endings[place + 1]).max())
        any_digit = after.max(axis=0)
        if place:
            extras.append((any_digit + endings[place]).max() - endings[0][0])
        else:
            # One stray word may come first, and it may well sound like a digit.
            second = hmm.advance(past_gap(any_digit, gap), digits).max(axis=0)
            extras.append((second + endings[0]).max() - max(endings[0][0], (any_digit + endings[0]).max()))
        beginning = past_gap(after[forms(word), :].max(axis=0), gap)
    prompt = endings[0][0]
    extras.append((hmm.advance(beginning, digits).max(axis=0) + endings[-1]).max() - prompt)
    return Leads(prompt - np.array(rivals), prompt - np.array(nothing), -float(np.maximum(extras, 0).sum()))
