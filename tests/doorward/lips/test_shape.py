import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import map_coordinates

from doorward.arrays import unnest
from doorward.lips.mouth import CONTOUR_POINTS, brightness
from doorward.lips.shape import SHAPE_MODES, LipModel, LipTracker, profiles
from tests.doorward.lips.talkers import Talker, fitted


@pytest.fixture(scope="module")
def model():
    return LipModel(**unnest(fitted("paper").part)["model"])


@pytest.fixture
def tracker(model):
    return LipTracker(model, fitted("paper").part["search/steps"])


@given(arrays(float, SHAPE_MODES, elements=st.floats(-6, 6)), st.floats(0.7, 1.4), st.floats(-0.5, 0.5))
def test_shape_is_recovered_whatever_the_pose_and_limited_to_three_deviations(model, weights, scale, turn):
    contours = model.draw(40 + 30j, scale * np.exp(1j * turn), weights)
    centre, pose, found = model.describe(contours)
    np.testing.assert_allclose([*centre, *pose], [40 + 30j, scale * np.exp(1j * turn)], atol=1e-4)
    np.testing.assert_allclose(found, weights, atol=1e-3)
    np.testing.assert_allclose(model.describe(model.constrain(contours))[2], weights.clip(-3, 3), atol=1e-3)


def test_profiles_agree_with_a_plain_loop():
    mouth = Talker(0).mouth(0, 0.6, 0.5, 0.2)
    image, contours, levels = brightness(mouth.window), mouth.network_contours, []
    for index, point in enumerate(contours):
        along = contours[(index + 1) % CONTOUR_POINTS] - contours[(index - 1) % CONTOUR_POINTS]
        places = point + 1j * along / abs(along) * np.linspace(-5, 5, 9)
        levels.extend(map_coordinates(image, [places.imag, places.real], order=1))
    np.testing.assert_allclose(
        profiles(image, contours), (levels - np.mean(levels)) / np.std(levels), atol=0.05
    )


def test_there_are_25_features_and_dimming_the_light_hardly_moves_them(model):
    mouth = Talker(0).mouth(0, 0.6, 0.5, 0.2)
    bright, dim = (model.features(brightness(mouth.window // by), mouth.network_contours) for by in (1, 2))
    assert bright.shape == (25,)
    np.testing.assert_allclose(dim, bright, atol=0.15)


def test_the_search_follows_an_unseen_talker_from_the_picture_alone(model, tracker):
    mouths = Talker(1).say("4729").mouths
    truth = np.array([mouth.network_contours for mouth in mouths])
    found = np.array([tracker.push(mouth.window) for mouth in mouths])
    unsearched_px = np.abs(model.usual_centre + model.mean_shape - truth).mean()
    assert np.abs(found - truth).mean() < min(0.8, unsearched_px / 2)


def test_the_search_recovers_after_frames_without_a_mouth(tracker):
    mouth = Talker(1).mouth(0, 0.6, 0.5, 0.2)
    for window in np.random.default_rng(0).integers(0, 256, (20, *mouth.window.shape), np.uint8):
        tracker.push(window)
    tracker.push(np.zeros_like(mouth.window))
    tracker.push(mouth.window)
    assert np.abs(tracker.push(mouth.window) - mouth.network_contours).mean() < 0.8
