"""The shared passes against scoring each changed prompt from scratch, frame by frame."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from doorward.media import DIGITS
from doorward.voice.challenge import leads
from doorward.voice.words import VOCABULARY, Fits, World, forms

STATES = 2
WORLD = World(None, np.arange(len(VOCABULARY) + 1) * STATES)
ANY = tuple(range(len(VOCABULARY)))


def plain_score(fits, slots):
    """The best path through one word of each slot in turn, with gaps that may be empty."""
    in_gaps = np.array([0.0] + [-np.inf] * len(slots))
    in_words = {(place, form): np.full(STATES, -np.inf) for place, slot in enumerate(slots) for form in slot}

    def between():
        ended = [max(in_words[place, form][-1] for form in slot) for place, slot in enumerate(slots)]
        return np.maximum(in_gaps, [-np.inf, *ended])

    for frame, gap in enumerate(fits.gap):
        ready = between()
        for (place, form), scores in in_words.items():
            entered = np.maximum(scores, [ready[place], *scores[:-1]])
            in_words[place, form] = entered + fits.states[WORLD.states_of(form), frame]
        in_gaps = ready + gap
    return between()[-1]


@given(st.integers(0, 2**32 - 1), st.lists(st.sampled_from(DIGITS), min_size=2, max_size=3).map(tuple))
def test_leads_agree_with_scoring_every_change_alone(seed, words):
    rng = np.random.default_rng(seed)
    states, gap = -rng.exponential(5, (WORLD.word_states, 16)), -rng.exponential(5, 16)
    fits = Fits(states.astype(np.float32), gap.astype(np.float32), np.zeros(16))
    slots = [forms(word) for word in words]
    prompt = plain_score(fits, slots)

    def changed(start, stop, *new):
        return plain_score(fits, [*slots[:start], *new, *slots[stop:]])

    places = range(len(words))
    rivals = [changed(at, at + 1, tuple(set(ANY) - set(slots[at]))) for at in places]
    extras = [changed(at + 1, at + 1, ANY) - prompt for at in places]
    extras.append(changed(0, 0, ANY, ANY) - max(prompt, changed(0, 0, ANY)))
    found = leads(WORLD, fits, words)
    np.testing.assert_allclose(found.over_rivals, prompt - np.array(rivals), atol=1e-3)
    np.testing.assert_allclose(found.over_nothing, [prompt - changed(at, at + 1) for at in places], atol=1e-3)
    np.testing.assert_allclose(found.over_extras, -np.maximum(extras, 0).sum(), atol=1e-3)
