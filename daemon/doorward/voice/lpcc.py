"""The papers' features: 12 linear prediction cepstral coefficients, and energy mapped into [0, 1]."""

import numpy as np

from doorward.arrays import Floats
from doorward.voice.spectrum import DB, WINDOW, frames_of, pre_emphasised

ORDER = 12


def lpcc(samples: Floats) -> Floats:
    """(frames, ORDER), by the autocorrelation method."""
    frames = frames_of(pre_emphasised(samples)) * WINDOW.astype(np.float64)
    lags = [np.vecdot(frames[:, lag:], frames[:, : len(WINDOW) - lag]) for lag in range(ORDER + 1)]
    # A trace of white noise keeps the recursion stable on silence and on pure tones.
    lags[0] = lags[0] * (1 + 1e-6) + 1e-10
    return _cepstrum(_predictor(np.stack(lags))).T.astype(np.float32)


def squashed_energy(levels_above_speech: Floats) -> Floats:
    """The paper leaves the scale open. Here the middle of the range is 15 dB below the mean of the speech."""
    return np.asarray(0.5 + 0.5 * np.tanh((levels_above_speech + 15 * DB) / (20 * DB)), np.float32)


def _predictor(autocorrelation: Floats) -> Floats:
    """Levinson-Durbin for all frames at once: (ORDER + 1, frames) -> (ORDER, frames)."""
    weights = np.zeros_like(autocorrelation[1:])
    error = autocorrelation[0]
    for order in range(ORDER):
        known = weights[:order]
        reflection = (autocorrelation[order + 1] - (known * autocorrelation[order:0:-1]).sum(axis=0)) / error
        known -= reflection * known[::-1]
        weights[order] = reflection
        error = error * (1 - reflection**2)
    return weights


def _cepstrum(predictor: Floats) -> Floats:
    cepstrum = predictor.copy()
    for index in range(1, ORDER):
        shares = np.arange(1, index + 1)[:, None] / (index + 1)
        cepstrum[index] += (shares * cepstrum[:index] * predictor[index - 1 :: -1]).sum(axis=0)
    return cepstrum
