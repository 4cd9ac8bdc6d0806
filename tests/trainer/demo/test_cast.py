import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorward.face.tracker import FaceTracker
from doorward.media import DIGITS, SAMPLE_RATE_HZ
from doorward_trainer.demo.cast import ADA, RESIDENTS, STRANGER
from doorward_trainer.demo.speech import STEP_S, say

CAST = [*RESIDENTS, STRANGER]
INNER_LIP_MIDDLES = [13, 14]


@settings(max_examples=10)
@given(st.sampled_from(CAST), st.lists(st.sampled_from(DIGITS), min_size=1, max_size=4), st.integers(0, 99))
def test_speech_is_unclipped_and_loud_only_while_the_mouth_is_in_use(person, words, seed):
    speech = say(person.voice, tuple(words), np.random.default_rng(seed))
    levels = speech.samples.reshape(len(speech.tracks["jaw"]), -1).std(axis=1)
    assert np.abs(speech.samples).max() < 0.9
    assert levels[speech.tracks["jaw"] < 0.001].max() < 0.05 * levels.max()


@pytest.mark.parametrize("person", CAST, ids=lambda person: person.name)
def test_a_voice_has_its_own_pitch(person):
    speech = say(person.voice, ("9",), np.random.default_rng(0))
    middle = round(speech.tracks["jaw"].argmax() * STEP_S * SAMPLE_RATE_HZ)
    vowel = speech.samples[middle - 400 : middle + 400]
    period = 50 + np.correlate(vowel, vowel, "full")[len(vowel) - 1 :][50:200].argmax()
    assert SAMPLE_RATE_HZ / period == pytest.approx(person.voice.pitch_hz, rel=0.1)


def test_no_two_sayings_are_alike():
    rng = np.random.default_rng(0)
    first, second = (say(ADA.voice, ("4", "7"), rng).samples[8_000:20_000] for _ in range(2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.5


@pytest.mark.parametrize("person", CAST, ids=lambda person: person.name)
def test_the_tracker_sees_the_lips_part_with_the_sound(person, networks):
    sound, *frames = person.say(tuple("519"), np.random.default_rng(0))
    tracker = FaceTracker(networks)
    openings = [np.ptp(tracker.push(frame).landmarks[INNER_LIP_MIDDLES, 1]) for frame in frames]
    levels = [sound.samples[round(frame.time_s * SAMPLE_RATE_HZ) :][:640].std() for frame in frames]
    assert np.corrcoef(openings, levels)[0, 1] > 0.7
