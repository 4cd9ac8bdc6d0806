import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigvalsh, solve_toeplitz
from scipy.signal import lfilter

from doorward.arrays import unnest
from doorward.formats.pack import Pack
from doorward.media import Sound
from doorward.voice.detector import Detector
from doorward.voice.experts import VoiceExperts
from doorward.voice.features import features_of
from doorward.voice.lpcc import ORDER, lpcc
from doorward.voice.spectrum import FRAME_SAMPLES, HOP_SAMPLES
from doorward.voice.sphericity import distances
from doorward_trainer.demo.cast import ADA
from doorward_trainer.demo.speech import say

seeds = st.integers(0, 2**32 - 1)


def plain_lpcc(frame):
    """Solve the normal equations, and take the cepstrum of the all-pole filter from its spectrum."""
    frame = frame * np.hanning(FRAME_SAMPLES + 2)[1:-1]
    lags = np.array([frame[lag:] @ frame[: len(frame) - lag] for lag in range(ORDER + 1)])
    lags[0] *= 1 + 1e-6  # the trace of white noise that keeps silence stable
    predictor = solve_toeplitz(lags[:-1], lags[1:])
    response = 1 / np.fft.rfft([1, *-predictor], 8192)
    return 2 * np.fft.irfft(np.log(np.abs(response)))[1 : ORDER + 1]


@given(seeds)
def test_lpcc_agrees_with_a_plain_reference(seed):
    rng = np.random.default_rng(seed)
    pole = rng.uniform(0.5, 0.9) * np.exp(1j * rng.uniform(0.2, 3))
    samples = lfilter([0.05], np.poly([pole, pole.conjugate()]), rng.normal(size=1000)).astype(np.float32)
    emphasised = lfilter([1, -0.95], [1], samples)
    starts = range(0, len(samples) - FRAME_SAMPLES + 1, HOP_SAMPLES)
    expected = [plain_lpcc(emphasised[start : start + FRAME_SAMPLES]) for start in starts]
    np.testing.assert_allclose(lpcc(samples), expected, atol=1e-4)


@given(seeds, st.floats(0.01, 100))
def test_sphericity_is_the_ratio_of_the_eigenvalues_means_whatever_the_gain(seed, gain):
    first, second = (np.cov(each) for each in np.random.default_rng(seed).normal(size=(2, 5, 40)))
    values = eigvalsh(first, second)
    clients = np.stack([second, first])
    found = distances(gain * first, clients, np.linalg.inv(clients))
    np.testing.assert_allclose(found, [np.log(values.mean() * (1 / values).mean()), 0], atol=1e-9)


@pytest.fixture(scope="module")
def spoken():
    return say(ADA.voice, ("4", "7"), np.random.default_rng(0)).samples


@pytest.mark.parametrize(("recipe", "dimensions"), [("default", 32), ("paper", 39)])
@pytest.mark.parametrize("piece", [1, 333, 10**6])
def test_a_stream_gives_the_whole_recordings_features_however_it_is_cut(spoken, recipe, dimensions, piece):
    part = Pack.shipped(recipe).parts["voice"]
    groups, samples = unnest(part), spoken[: 6000 if piece == 1 else None]
    whole = features_of(Detector(groups["detector"]), groups["settings"].get("projection"), samples)
    stream = VoiceExperts(part).stream(("4", "7"))
    for start in range(0, len(samples), piece):
        stream.push(Sound(0.0, samples[start : start + piece]))
    streamed = stream.finish().features
    assert streamed.frames.shape[1] == dimensions
    np.testing.assert_allclose(streamed.frames, whole.frames, atol=5e-3)
    np.testing.assert_allclose(streamed.speech, whole.speech, atol=1e-3)
