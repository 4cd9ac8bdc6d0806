"""Training the world's word and silence models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import trange

from doorward import hmm
from doorward.arrays import Floats, Ints
from doorward.errors import DoorwardError
from doorward.media import Words
from doorward.voice.features import Features
from doorward.voice.words import OH, SILENCES, VOCABULARY, Alignment, World, forms, guess_spans
from doorward_trainer.fitting.voice.projection import fit_projection

_REALIGNMENTS = 3
_LEAST_OH_SAYINGS = 10
_MOST_SAYINGS = 500
_PAUSE_FRAMES = 20
_LEAST_SILENT_FRAMES = 300
_SEGMENTING_STATES = 8
_FRAMES_A_STATE = 7


@dataclass(frozen=True)
class Utterance:
    features: Features
    words: Words
    spans: Ints  # (words, 2) in frames


def segment(recordings: Sequence[Features], transcripts: Sequence[Words]) -> list[Ints | None]:
    """Each recording's word spans, from nothing but its transcript; None where it is too short for them."""
    pairs = list(zip(recordings, transcripts, strict=True))
    spans = [guess_spans(features, len(words)) for features, words in pairs]
    for _ in trange(_REALIGNMENTS, desc="Word boundaries", disable=None):
        world = _rough_world(
            [Utterance(*pair, at) for pair, at in zip(pairs, spans, strict=True) if at is not None]
        )
        alignments = [_aligned(world, features, words) for features, words in pairs]
        spans = [alignment.spans if alignment else None for alignment in alignments]
    return spans


def discriminants(utterances: Sequence[Utterance]) -> Floats:
    """The projection for these utterances' states."""
    world = _rough_world(utterances)
    aligned = (
        (each.features.cues, alignment.states)
        for each in utterances
        if (alignment := world.align(world.fits(each.features), each.words))
    )
    return fit_projection(aligned, world.word_states)


def _rough_world(utterances: Sequence[Utterance]) -> World:
    return fit_world(utterances, (_SEGMENTING_STATES, _SEGMENTING_STATES), components=1)


def _aligned(world: World, features: Features, words: Words) -> Alignment | None:
    return world.align(world.fits(features).without_strays(features), words)


def fit_world(utterances: Sequence[Utterance], state_range: tuple[int, int], components: int) -> World:
    """Baum-Welch on the segmented words. A word's states follow its usual length, within `state_range`."""
    sayings: list[list[Floats]] = [[] for _ in VOCABULARY]
    silences: list[list[Floats]] = [[] for _ in range(SILENCES)]
    for utterance in utterances:
        frames = utterance.features.frames
        for word, (start, stop) in zip(utterance.words, utterance.spans, strict=True):
            if forms(word) and start < min(stop, len(frames)):
                sayings[forms(word)[0]].append(frames[start:stop])
        pauses = np.split(frames, utterance.spans.ravel())[::2]
        silences[0].append(pauses[0])
        silences[1].extend(pauses[1:-1])
        silences[2].append(pauses[-1])
    if len(sayings[OH]) < _LEAST_OH_SAYINGS:
        sayings[OH] = sayings[0]
    sayings[0] = sayings[0] or sayings[OH]
    if not all(sayings):
        raise DoorwardError(
            "Some digits are said by too few background people. Add rows in which all ten are said."
        )
    # Single words have no pauses between them, and trimmed ones have none around them.
    every_pause = [pause for pauses in silences for pause in pauses] + [word[0][:1] for word in sayings]
    silences = [
        pauses if sum(map(len, pauses)) >= _LEAST_SILENT_FRAMES else every_pause for pauses in silences
    ]
    lengths = np.array([np.median([len(saying) for saying in word]) for word in sayings])
    states = np.clip(lengths // _FRAMES_A_STATE, *state_range).astype(int).tolist()
    floor = 0.03 * np.concatenate([frames for word in sayings for frames in word]).var(axis=0)
    models = [
        _baum_welch(_thinned(word), count, components, floor)
        for word, count in zip(sayings, states, strict=True)
    ]
    for pauses in silences:
        pieces = [
            pause[at : at + _PAUSE_FRAMES] for pause in pauses for at in range(0, len(pause), _PAUSE_FRAMES)
        ]
        models.append(_baum_welch(_thinned(pieces), 1, components, floor))
    joined = (
        np.concatenate(arrays) for arrays in zip(*(vars(model).values() for model in models), strict=True)
    )
    return World(hmm.Model(*joined), np.cumsum([0, *states]))


def is_plausible(length: float, usual_length: float) -> bool:
    return usual_length / 2 <= length <= 2 * usual_length


def _thinned(sayings: Sequence[Floats]) -> list[Floats]:
    """At most _MOST_SAYINGS, evenly chosen, without those whose boundaries must be wrong."""
    usual = float(np.median([len(saying) for saying in sayings]))
    likely = [saying for saying in sayings if is_plausible(len(saying), usual)] or list(sayings)
    return [likely[index] for index in np.unique(np.arange(_MOST_SAYINGS) * len(likely) // _MOST_SAYINGS)]


def _baum_welch(sayings: Sequence[Floats], states: int, components: int, floor: Floats) -> hmm.Model:
    model = hmm.flat_start(sayings, states, floor)
    while True:
        for _ in range(2):
            statistics = hmm.Statistics(model)
            statistics.collect(hmm.Graph.chain(range(states)), sayings)
            model = statistics.reestimate(floor)
        if model.weights.shape[1] >= components:
            return model
        model = hmm.split_components(model)
