"""Background people as residents: enrolments and answers, spliced from the digits that they said."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from doorward.arrays import Floats, Ints
from doorward.door.prompts import PROMPT_DIGITS
from doorward.media import DIGITS, Words
from doorward.voice.spectrum import FRAME_SAMPLES, HOP_SAMPLES
from doorward.voice.words import forms
from doorward_trainer.fitting.voice.world import is_plausible

_ENROLLED_SAYINGS = 3
# Kept on either side of a digit, where no other word is in the way.
_MARGIN_FRAMES = 12
_ANSWER_MARGINS_SAMPLES = (3200, 1600)


@dataclass(frozen=True)
class Recording:
    person: str
    words: Words
    samples: Floats


@dataclass(frozen=True)
class Speaker:
    """Sayings by digit. None is in both sets."""

    person: str
    enrolled: Mapping[str, Sequence[Floats]]
    spare: Mapping[str, Sequence[Floats]]

    def enrolment(self, random: Generator) -> list[Recording]:
        recordings = []
        for take in range(max(map(len, self.enrolled.values()))):
            digits = random.permutation([digit for digit, said in self.enrolled.items() if len(said) > take])
            samples = np.concatenate([self.enrolled[digit][take] for digit in digits])
            recordings.append(Recording(self.person, tuple(digits.tolist()), samples))
        return recordings

    def answer(self, random: Generator) -> Recording:
        digits = tuple(random.permutation(list(self.spare))[:PROMPT_DIGITS].tolist())
        sayings = [self.spare[digit][int(random.integers(len(self.spare[digit])))] for digit in digits]
        # A door hears the street before the answer, and a little after it.
        return Recording(self.person, digits, np.pad(np.concatenate(sayings), _ANSWER_MARGINS_SAMPLES))


def digit_of(word: str) -> str | None:
    return ("0" if word == "oh" else word) if forms(word) else None


def speakers_of(recordings: Sequence[Recording], spans: Sequence[Ints | None]) -> list[Speaker]:
    """Those who said at least PROMPT_DIGITS digits twice."""
    sayings: dict[str, dict[str, list[Floats]]] = defaultdict(lambda: {digit: [] for digit in DIGITS})
    found = [(each, at) for each, at in zip(recordings, spans, strict=True) if at is not None]
    usual_frames = float(np.median(np.concatenate([np.diff(at) for _, at in found])))
    for recording, word_spans in found:
        between = (word_spans[:-1, 1] + word_spans[1:, 0]) // 2
        starts = np.maximum(word_spans[:, 0] - _MARGIN_FRAMES, np.append(0, between))
        stops = np.minimum(word_spans[:, 1] + _MARGIN_FRAMES, np.append(between, len(recording.samples)))
        cuts = np.stack([starts, stops], axis=1) * HOP_SAMPLES + (FRAME_SAMPLES - HOP_SAMPLES) // 2
        for word, (start, stop), (frames,) in zip(recording.words, cuts, np.diff(word_spans), strict=True):
            if (digit := digit_of(word)) and is_plausible(frames, usual_frames):
                sayings[recording.person][digit].append(recording.samples[start:stop])
    speakers = []
    for person, by_digit in sayings.items():
        kept = {digit: min(max(len(said) - 1, 1), _ENROLLED_SAYINGS) for digit, said in by_digit.items()}
        enrolled = {digit: said[: kept[digit]] for digit, said in by_digit.items() if said}
        spare = {digit: said[kept[digit] :] for digit, said in by_digit.items() if len(said) > 1}
        if len(spare) >= PROMPT_DIGITS:
            speakers.append(Speaker(person, enrolled, spare))
    return speakers


def strung(
    recordings: Sequence[Recording], spans: Sequence[Ints | None], random: Generator
) -> list[tuple[Recording, Ints]]:
    """Join short recordings into strings as long as an answer, with their words' spans.

    Features are relative to a recording's mean spectrum, and one word's mean is unlike an answer's.
    People who said too little for a string of their own share one, under no name.
    """
    found = [(each, at) for each, at in zip(recordings, spans, strict=True) if at is not None]
    words_said = Counter(each.person for each, _ in found for _ in each.words)
    strings: list[tuple[Recording, Ints]] = []
    unfinished: dict[str, tuple[Recording, Ints]] = {}
    for index in random.permutation(len(found)):
        recording, at = found[index]
        person = recording.person if words_said[recording.person] > PROMPT_DIGITS else ""
        words, samples = (
            recording.words,
            recording.samples * np.float32(0.5 / np.abs(recording.samples).max()),
        )
        if person in unfinished:
            start, start_at = unfinished.pop(person)
            frames = len(start.samples) // HOP_SAMPLES
            words, at = start.words + words, np.vstack([start_at, at + frames])
            samples = np.concatenate([start.samples[: frames * HOP_SAMPLES], samples])
        if len(words) < PROMPT_DIGITS:
            unfinished[person] = Recording(person, words, samples), at
        else:
            strings.append((Recording(person, words, samples), at))
    return [*strings, *unfinished.values()]
