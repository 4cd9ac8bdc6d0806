"""Whether the lips made the sound: do they move as this person's do for these digits, when these were heard?

Enrolment keeps how the mouth's picture changes through each digit. Nothing comes from other people, so the
check holds for any face and language. Only pictures within a digit count, never the changes between frames,
so a cut in a video is no evidence either way.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorward.arrays import Arrays, Floats, Ints
from doorward.lips.stream import PATCH_COLUMNS, PATCH_ROWS, Utterance, at_times
from doorward.media import DIGITS

MAX_LAG_S = 0.15
# Set on attempts spliced from GRID's training sentences: tests/benchmarks/bench_lip_liveness.py.
THRESHOLD = 0.26

_PHASES = (np.arange(8) + 0.5) / 8  # where in a digit the mouth is looked at
_AXES = 12
_LAG_STEP_S = 0.02
# One step more for the error in the enrolment's own lag, and one for each digit's slack.
_LAGS_S = _LAG_STEP_S * np.arange(-10, 11)
_ENROLMENT_LAGS_S = np.linspace(-MAX_LAG_S, MAX_LAG_S, 11)
_MAX_GAP_S = 0.1  # from the nearest frame; further away, the mouth counts as unseen

_POSTURE_DISCOUNT = 0.3  # a digit's mean picture drifts with the head, so it counts less than its movement
_MIN_MOVEMENT = 0.5  # of the enrolled movement; less earns proportionally less
_RIVALRY = 8.0  # how nearly the best of the other digits and lags stands for them all
_NOISE_RIDGE = 1.5
_NUISANCE_RIDGE = 2.0


@dataclass(frozen=True)
class Liveness:
    live: bool
    margin: float  # over the threshold
    lag_s: float  # by how much the picture comes after the sound


NOT_LIVE = Liveness(False, -1 - THRESHOLD, 0.0)


def learn_movements(utterances: Sequence[Utterance]) -> Arrays:
    """Return `axes` (patch, _AXES), and the `movements` (digits, phases, _AXES) along them."""
    digits = np.concatenate([_digits(utterance) for utterance in utterances])
    sayings = np.concatenate(
        [
            at_times(each.lips.times_s, each.lips.patches, _moments_s(each, _ENROLMENT_LAGS_S))
            for each in utterances
        ],
        axis=1,
    )
    sayings = sayings[_enrolment_lag(sayings, digits)].astype(np.float64)
    usual = sayings.mean(axis=(0, 1))
    sayings -= usual
    movements = _digit_means(sayings, digits)
    axes = _telling_axes(
        signal=_scatter(_discount_posture(movements[digits])),
        noise=_scatter(_discount_posture(sayings - movements[digits])),
        nuisance=_scatter(_nuisances(usual + movements[:, len(_PHASES) // 2])),
    )
    return {"axes": axes.astype(np.float16), "movements": (movements @ axes).astype(np.float16)}


def check_liveness(utterance: Utterance, template: Arrays) -> Liveness:
    digits, times_s = _digits(utterance), utterance.lips.times_s
    movements = template["movements"].astype(np.float32)
    moments_s = _moments_s(utterance, _LAGS_S)
    seen = at_times(times_s, utterance.lips.patches @ template["axes"].astype(np.float32), moments_s)
    # Light, camera and pose add the same to every frame. What is left of a photo after this is nothing.
    seen -= seen.mean(axis=(1, 2), keepdims=True)
    seen *= _in_view(times_s, moments_s)[..., None]
    seen = _discount_posture(seen).reshape(len(_LAGS_S), len(digits), -1)
    expected = _discount_posture(movements - movements[digits].mean(axis=(0, 1))).reshape(len(DIGITS), -1)

    expected_sizes = np.linalg.norm(expected, axis=-1)
    seen_sizes = np.maximum(np.linalg.norm(seen, axis=-1), _MIN_MOVEMENT * expected_sizes[digits])
    cosines = seen @ expected.T / (seen_sizes[..., None] * expected_sizes + 1e-6)  # (lags, words, digits)
    prompted = cosines[:, np.arange(len(digits)), digits]
    # Any speech resembles any digit somewhat, so the prompted one must stand out: from its nearest rivals
    # at any lag, and from the average digit, which is all that opening and closing in rhythm would match.
    rivals = np.log(np.exp(_RIVALRY * cosines).mean(axis=(0, 2))) / _RIVALRY
    evidence = prompted - (2 * rivals + np.maximum(cosines.mean(axis=2), 0)) / 3
    # The lag is steady, but the voice's boundaries are a little off, and differently for each digit.
    by_lag = np.maximum(evidence[1:-1], np.maximum(evidence[:-2], evidence[2:])).mean(axis=1)
    margin = float(by_lag.max()) - THRESHOLD
    return Liveness(margin > 0, margin, float(_LAGS_S[1 + by_lag.argmax()]))


def _digits(utterance: Utterance) -> Ints:
    return np.array([DIGITS.index(word) for word in utterance.words])


def _moments_s(utterance: Utterance, lags_s: Floats) -> Floats:
    """(lags, words, phases) on the frames' clock."""
    starts_s, ends_s = utterance.spans_s[:, :1], utterance.spans_s[:, 1:]
    return starts_s + _PHASES * (ends_s - starts_s) + lags_s[:, None, None]


def _in_view(times_s: Floats, moments_s: Floats) -> Floats:
    nearest = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, moments_s)
    return (np.abs(times_s[nearest] - moments_s) <= _MAX_GAP_S).astype(np.float32)


def _discount_posture(sayings: Floats) -> Floats:
    discounted: Floats = sayings - _POSTURE_DISCOUNT * sayings.mean(axis=-2, keepdims=True)
    return discounted


def _digit_means(sayings: Floats, digits: Ints) -> Floats:
    """(sayings, phases, patch) -> (digits, phases, patch); zero for a digit that was not said."""
    members = digits == np.arange(len(DIGITS))[:, None]
    return np.tensordot(members / np.maximum(members.sum(axis=1, keepdims=True), 1), sayings, 1)


def _enrolment_lag(sayings: Floats, digits: Ints) -> int:
    """The enrolment's camera lags too: find the lag at which sayings of one digit are most alike."""
    agreement = []
    for lagged in sayings:
        centred = lagged - lagged.mean(axis=(0, 1))
        agreement.append(np.sum(_digit_means(centred, digits)[digits] ** 2) / (np.sum(centred**2) + 1e-9))
    return int(np.argmax(np.array(agreement) - PRIOR * (_ENROLMENT_LAGS_S / MAX_LAG_S) ** 2))


PRIOR = 0.01


def _scatter(vectors: Floats) -> Floats:
    flat = vectors.reshape(-1, vectors.shape[-1])
    return flat.T @ flat / len(flat)


def _nuisances(patches: Floats) -> Floats:
    """How patches change when the face shifts, tilts, bends, blurs or is relit: all that a photo can do."""
    halves = patches.reshape(-1, PATCH_ROWS, PATCH_COLUMNS)
    whole = np.concatenate([halves, halves[..., ::-1]], axis=-1)
    down, across = np.gradient(whole, axis=(1, 2))
    padded = np.pad(whole, ((0, 0), (1, 1), (1, 1)), mode="reflect")
    blur = np.diff(padded, 2, axis=1)[..., 1:-1] + np.diff(padded, 2, axis=2)[:, 1:-1]
    y, x = np.ogrid[-1 : 1 : PATCH_ROWS * 1j, -1 : 1 : PATCH_COLUMNS * 2j]
    changes = [down, down * y, across * x, down * x * x, blur / 2, whole * y / 2, whole * np.abs(x) / 2]
    return np.stack(changes)[..., :PATCH_COLUMNS].reshape(-1, PATCH_ROWS * PATCH_COLUMNS)


def _telling_axes(signal: Floats, noise: Floats, nuisance: Floats) -> Floats:
    """Fisher's discriminants between the moments of all digits, regularised for three sayings of each."""
    # The floor keeps the axes finite for an enrolment in which nothing moved.
    energy = np.trace(signal + noise) + 1e-2
    ridge = _NOISE_RIDGE * np.eye(len(noise)) / len(noise)
    unwanted = noise + energy * (ridge + _NUISANCE_RIDGE * nuisance / (np.trace(nuisance) + 1e-9))
    whitening = np.linalg.inv(np.linalg.cholesky(unwanted)).T
    ratios, directions = np.linalg.eigh(whitening.T @ signal @ whitening)
    # Damping the strongest axes keeps the jaw's opening from drowning what tells digits apart.
    axes: Floats = (whitening @ directions[:, -_AXES:]) * (1 + ratios[-_AXES:]) ** -0.25
    return axes
