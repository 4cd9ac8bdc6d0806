from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from doorward.errors import DoorwardError
from doorward.formats.archive import decode_arrays, encode_arrays
from doorward.formats.pack import Pack
from doorward.lips.experts import LipExperts
from doorward.voice.experts import VoiceExperts
from doorward_trainer import public_data
from doorward_trainer.evaluation.metrics import eer
from doorward_trainer.fitting.lips import fit_lips
from doorward_trainer.fitting.lips.fit import fit_recordings
from doorward_trainer.fitting.lips.recordings import choose_rows
from doorward_trainer.manifest import Row
from tests.doorward.lips.talkers import Talker, background, fitted, heard


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_held_out_trials_tell_talkers_apart_over_a_range_of_quality(recipe):
    trials = fitted(recipe).trials
    scores = trials.scores["lips"]
    assert eer(scores[trials.genuine], scores[~trials.genuine]) < 0.25
    assert 0 < trials.quality.min() < trials.quality.max() <= 1


@pytest.mark.parametrize(("recipe", "searches"), [("default", False), ("paper", True)])
def test_the_stored_part_is_small_and_only_the_papers_ignores_the_networks_contours(recipe, searches):
    stored = encode_arrays(fitted(recipe).part)
    experts, recording = LipExperts(decode_arrays(stored, "part")), Talker(0).say("4")
    moved = [replace(mouth, network_contours=mouth.network_contours + 2) for mouth in recording.mouths]
    first, second = (
        heard(experts, each).lips.contours for each in (recording, replace(recording, mouths=moved))
    )
    assert len(stored) < 500_000
    assert np.array_equal(first, second) == searches


def test_each_digit_has_one_or_two_states():
    assert sorted(set(np.bincount(fitted("default").part["digits/state_digits"], minlength=10))) == [1, 2]


def test_fitting_is_repeatable():
    first, second = (fit_recordings(background()[:11], "default").part for _ in range(2))
    assert encode_arrays(first) == encode_arrays(second)


@pytest.mark.parametrize("kept", [slice(0), slice(9), slice(None, None, 3)])
def test_too_few_videos_are_refused_with_what_is_needed(kept):
    with pytest.raises(DoorwardError, match="videos of 4 people or more"):
        fit_recordings(background()[kept], "default")


def test_a_much_filmed_person_is_thinned_without_losing_a_rare_digit():
    clip = Path("clip.mp4")
    rows = [Row(number, "background", "a", clip, clip, ("bin", "1")) for number in range(50)]
    rare, voice_only = replace(rows[0], words=("1", "2")), replace(rows[0], person="b", face=None)
    assert choose_rows([*rows, rare, voice_only]) == [*rows[:4], rare]


def test_fits_from_real_videos_and_photos(data, networks, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    videos = public_data.talking_rows(data)
    people = ("grid-s1", "grid-s2", "grid-s4", "grid-s29")
    rows = [row for person in people for row in [each for each in videos if each.person == person][:2]]
    voice = VoiceExperts(Pack.shipped().parts["voice"])
    trials = fit_lips(rows + public_data.face_rows(data)[:20], "default", networks, voice).trials
    scores = trials.scores["lips"]
    assert np.median(scores[trials.genuine]) > scores[~trials.genuine].max()
