"""Reading the background rows' speech, and refusing too little of it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from doorward.capture.files import read_sound
from doorward.door.prompts import PROMPT_DIGITS
from doorward.errors import DoorwardError
from doorward.media import DIGITS, SAMPLE_RATE_HZ
from doorward_trainer.fitting.voice.speakers import Recording, digit_of
from doorward_trainer.manifest import Row

LEAST_SPEAKERS = 4
LEAST_SPEAKERS_A_DIGIT = 3

# The models are small, so more than this costs memory and time and teaches them nothing.
_MOST_RECORDINGS = 6000
_SHORTEST_WORD_SAMPLES = SAMPLE_RATE_HZ // 7


def read_recordings(rows: Sequence[Row], random: Generator) -> list[Recording]:
    spoken = [(row, row.voice) for row in rows if row.voice and any(map(digit_of, row.words))]
    # Those who repeat the most digits come first, since only they can be enrolled and tested.
    sayings = Counter((row.person, digit) for row, _ in spoken for digit in map(digit_of, row.words) if digit)
    repeats = Counter(person for (person, _), count in sayings.items() if count > 1)
    people_of_digit = Counter(digit for _, digit in sayings)
    if rare := [digit for digit in DIGITS if people_of_digit[digit] < LEAST_SPEAKERS_A_DIGIT]:
        raise DoorwardError(
            f"Fewer than {LEAST_SPEAKERS_A_DIGIT} background people say {', '.join(rare)}. Add background "
            "rows with a `voice` file and its `words`, or remove them all to use the shipped voice models."
        )
    require_speakers(sum(count >= PROMPT_DIGITS for count in repeats.values()))
    if len(spoken) > _MOST_RECORDINGS:
        spoken = [spoken[index] for index in np.sort(random.permutation(len(spoken))[:_MOST_RECORDINGS])]
    recordings = []
    for row, path in tqdm(spoken, desc="Reading speech", disable=None):
        samples = read_sound(path).samples
        if len(samples) < _SHORTEST_WORD_SAMPLES * len(row.words) or not samples.any():
            raise DoorwardError(
                f"{path} (row {row.number}) is silent, or too short for its words. Remove the row."
            )
        recordings.append(Recording(row.person, row.words, samples))
    return recordings


def require_speakers(count: int) -> None:
    if count < LEAST_SPEAKERS:
        raise DoorwardError(
            f"The voice models need {LEAST_SPEAKERS} background people who each say {PROMPT_DIGITS} or more "
            f"digits at least twice, and there are {count}. Add background rows with a `voice` file and "
            "its `words`."
        )
