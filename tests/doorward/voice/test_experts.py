"""The shipped voice models, on the demo's synthetic voices."""

from functools import cache

import numpy as np
import pytest

from doorward.errors import DoorwardError
from doorward.formats.pack import Pack
from doorward.media import SAMPLE_RATE_HZ, Sound
from doorward.reasons import Reason
from doorward.voice.experts import VoiceExperts
from doorward_trainer.demo.cast import ADA, BO, STRANGER
from doorward_trainer.demo.speech import say

TAKES = ("1804693725", "3504718962", "7453029681")
# A made-up language, in which each digit is called by the English name of another.
OTHER_LANGUAGE = str.maketrans("0123456789", "3958012467")


@cache
def experts(recipe="default"):
    return VoiceExperts(Pack.shipped(recipe).parts["voice"])


def speech(person, digits, seed=0):
    return say(person.voice, tuple(digits), np.random.default_rng([seed, int(digits)])).samples


def silence(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, int(seconds * SAMPLE_RATE_HZ)).astype(np.float32)


def heard(samples, prompt, recipe="default", until_answered=False):
    stream = experts(recipe).stream(tuple(prompt))
    for start in range(0, max(len(samples), 1), 640):
        stream.push(Sound(start / SAMPLE_RATE_HZ, samples[start : start + 640]))
        if until_answered and stream.answered:
            break
    return stream.finish()


@cache
def template(person, recipe="default", foreign=False):
    said = [take.translate(OTHER_LANGUAGE) if foreign else take for take in TAKES]
    probes = [heard(speech(person, each), take, recipe) for each, take in zip(said, TAKES, strict=True)]
    return experts(recipe).enrol(probes)


def said_prompt(samples, prompt, foreign=False):
    probe = heard(np.concatenate([samples, silence(3)]), prompt, until_answered=True)
    return experts().read(probe, template(ADA, foreign=foreign)).said_prompt


@pytest.mark.parametrize("prompt", ["4729", "5500", "1111", "8036"])
def test_the_prompted_digits_pass(prompt):
    assert said_prompt(speech(ADA, prompt), prompt)


@pytest.mark.parametrize("said", ["4721", "5729", "7429", "9274", "472", "729", "0123456789", "410723859"])
def test_other_digits_do_not(said):
    assert not said_prompt(speech(ADA, said), "4729")


def test_a_digit_drowned_in_noise_does_not_pass_for_any_other():
    samples = speech(ADA, "4729").copy()
    spans_s = experts().read(heard(samples, "4729"), template(ADA)).spans_s
    start, stop = (SAMPLE_RATE_HZ * spans_s[2]).astype(int)
    samples[start:stop] += np.random.default_rng(0).normal(0, 3 * samples.std(), stop - start)
    assert [digit for digit in "013456789" if said_prompt(samples, f"47{digit}9")] == []


def test_a_hesitation_a_stray_word_and_noise_are_allowed_for():
    assert said_prompt(np.concatenate([speech(ADA, "47"), silence(0.6), speech(ADA, "29")]), "4729")
    assert said_prompt(np.concatenate([speech(ADA, "8")[::-1], speech(ADA, "4729")]), "4729")
    samples = speech(ADA, "4729")
    noise = np.random.default_rng(1).normal(0, samples.std() / 3, len(samples)).astype(np.float32)
    assert said_prompt(samples + noise, "4729")


@pytest.mark.parametrize("prompt", ["4700", "3866", "4729"])
@pytest.mark.parametrize("person", [ADA, BO])
def test_listening_stops_soon_after_the_last_digit_and_not_before(person, prompt):
    samples = np.concatenate([speech(person, prompt), silence(3)])
    end_s = experts().read(heard(samples, prompt), template(person)).spans_s[-1, 1]
    answer = heard(samples, prompt, until_answered=True)
    # The fading end of a "six" may be too faint to count as speech.
    assert end_s - 0.08 < len(answer.sound.samples) / SAMPLE_RATE_HZ < end_s + 0.3
    assert experts().read(answer, template(person)).said_prompt


def test_another_language_is_learnt_from_the_enrolment_alone():
    assert not template(ADA, foreign=True)["client/native"]
    answer = speech(ADA, "4729".translate(OTHER_LANGUAGE))
    assert said_prompt(answer, "4729", foreign=True)
    assert not said_prompt(answer, "4728", foreign=True)
    assert not said_prompt(speech(ADA, "4729"), "4729", foreign=True)
    gallery = experts().gallery([template(each, foreign=True) for each in (ADA, BO)])
    own, other = experts().score(heard(answer, "4729"), gallery)["hmm"]
    assert own > other + 0.2


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_each_expert_ranks_the_speaker_first_whoever_else_is_enrolled(recipe):
    people = (ADA, BO, STRANGER)
    templates = [template(person, recipe) for person in people]
    for place, person in enumerate(people):
        probe = heard(speech(person, "4729"), "4729", recipe)
        together = experts(recipe).score(probe, experts(recipe).gallery(templates))
        alone = experts(recipe).score(probe, experts(recipe).gallery(templates[1:2]))
        for expert in ("sphericity", "hmm"):
            assert together[expert].argmax() == place
            np.testing.assert_allclose(alone[expert], together[expert][1:2], atol=1e-3)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda samples: samples[:0], Reason.NO_SOUND),
        (np.zeros_like, Reason.NO_SOUND),
        (lambda samples: np.full_like(samples, np.nan), Reason.NO_SOUND),
        (lambda _: silence(2), Reason.NO_SPEECH),
        (lambda samples: (60 * samples).clip(-1, 1), Reason.CLIPPED),
    ],
)
def test_unusable_sound_is_named_and_not_scored(spoil, problem):
    probe = heard(spoil(speech(ADA, "4729")), "4729")
    assert probe.problem == problem
    assert experts().score(probe, experts().gallery([template(ADA)])) == {}
    assert not experts().read(probe, template(ADA)).said_prompt


def test_enrolment_names_the_take_with_a_wrong_digit_and_any_digit_never_said():
    probes = [heard(speech(ADA, take), take) for take in TAKES]
    assert experts().enrolment_problems(probes) == [None, None, None]
    probes[1] = heard(speech(ADA, "3504718967"), TAKES[1])
    assert experts().enrolment_problems(probes) == [None, Reason.WRONG_DIGITS, None]
    with pytest.raises(DoorwardError, match="never says 8, 9"):
        experts().enrol([heard(speech(ADA, "01234567"), "01234567")])
