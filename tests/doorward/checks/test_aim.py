import numpy as np
import pytest

from doorward.checks.aim import framing, picture_lag_s
from doorward.checks.levels import sound_level
from doorward.errors import DoorwardError
from doorward.face.tracker import Sighting
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound


def syllables(times_s, seed):
    onsets_s = np.cumsum(np.random.default_rng(seed).uniform(0.4, 1.1, 25))
    return np.exp(-(((times_s[:, None] - onsets_s) / 0.09) ** 2)).sum(axis=1)


def speaker(lag_s, lips_seed):
    noise = np.random.default_rng(0)
    times_s = np.arange(15 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    sound = Sound(500.0, (syllables(times_s, 1) ** 2 + 0.02) * noise.normal(0, 0.1, len(times_s)))
    sightings = []
    for time_s, opening in zip(times_s[::640], syllables(times_s[::640], lips_seed), strict=True):
        landmarks = noise.normal(0, 0.5, (468, 2))
        landmarks[263, 0] += 90
        landmarks[14, 1] += 15 * opening
        sightings.append(Sighting(500 + time_s + lag_s, landmarks, np.zeros(468)))
    return sightings, sound


@pytest.mark.parametrize("lag_s", [-0.25, 0, 0.18])
def test_a_known_lag_is_found(lag_s):
    assert picture_lag_s(*speaker(lag_s, lips_seed=1)) == pytest.approx(lag_s, abs=0.02)


def test_lips_that_say_something_else_give_no_lag():
    with pytest.raises(DoorwardError, match="could not be lined up"):
        picture_lag_s(*speaker(0, lips_seed=2))


def judge(centre=(320, 240), side=200, light=120):
    landmarks = np.linspace(-side / 2, side / 2, 468)[:, None] + centre
    return framing(Frame(0, np.full((480, 640, 3), light, np.uint8)), Sighting(0, landmarks, np.zeros(468)))


@pytest.mark.parametrize(
    ("scene", "advice"),
    [
        ({"side": 80}, "Come closer"),
        ({"side": 450}, "Step back"),
        ({"centre": (320, 60)}, "Tilt the camera up"),
        ({"centre": (600, 240)}, "to its right"),
        ({"light": 15}, "Too dark"),
        ({"light": 250}, "Washed out"),
    ],
)
def test_bad_framing_gets_advice(scene, advice):
    assert "face 200 px" in judge()
    with pytest.raises(DoorwardError, match=advice):
        judge(**scene)


@pytest.mark.parametrize(("peak", "advice"), [(0, "Unmute"), (0.003, "Raise"), (1, "Lower")])
def test_a_bad_level_gets_advice(peak, advice):
    assert sound_level(np.array([0.1]), of_speech=True) == "peak -20 dBFS"
    with pytest.raises(DoorwardError, match=advice):
        sound_level(np.array([peak]), of_speech=True)
