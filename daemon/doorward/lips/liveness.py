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
MIN_EVIDENCE = 0.18
MIN_LIKENESS = 0.38

_PHASES = np.linspace(0.1, 0.9, 8)  # where in a digit the mouth is looked at
_AXES = 12
_LAG_STEP_S = 0.02
_SPARE_LAG_S = 0.04  # for the error in the enrolment's own lag, and for each digit's slack
_ENROLMENT_LAGS_S = np.linspace(-MAX_LAG_S, MAX_LAG_S, 11)
_MAX_DOUBT_S = 0.06  # how far lips may lead or trail a speaker's own sound
_ZERO_LAG_PREFERENCE = 0.03
_MAX_GAP_S = 0.1  # from the nearest frame; further away, the mouth counts as unseen

_POSTURE_DISCOUNT = 0.4  # a digit's mean picture drifts with the head, so it counts less than its movement
_MIN_MOVEMENT = 0.5  # of the enrolled movement; less earns proportionally less
_STILLNESS_COST = 0.3
_RIVALRY = 14.0  # how nearly the best of the other digits and lags stands for them all
# What the axes must ignore beside the sayings' own scatter, as multiples of all that moved at enrolment.
_NOISE_RIDGE = 1.5
_NUISANCE_RIDGE = 2.0


@dataclass(frozen=True)
class Liveness:
    live: bool
    margin: float  # over the nearer of the two thresholds
    lag_s: float  # by how much the picture comes after the sound


NOT_LIVE = Liveness(False, -1.0, 0.0)


def learn_movements(utterances: Sequence[Utterance]) -> Arrays:
    """Return `axes` (patch, _AXES), the `movements` (digits, phases, _AXES) along them, and `lag_s`."""
    digits = np.concatenate([utterance.digits for utterance in utterances])
    sayings = np.concatenate(
        [
            at_times(each.lips.times_s, each.lips.patches, _moments_s(each, _ENROLMENT_LAGS_S))
            for each in utterances
        ],
        axis=1,
    )
    lag = _enrolment_lag(sayings, digits)
    sayings = sayings[lag].astype(np.float64)
    usual = sayings.mean(axis=(0, 1))
    sayings -= usual
    movements = _digit_means(sayings, digits)
    axes = _telling_axes(
        signal=_scatter(_discount_posture(movements[digits])),
        noise=_scatter(_discount_posture(sayings - movements[digits])),
        nuisance=_scatter(_nuisances(usual + movements[:, len(_PHASES) // 2])),
    )
    return {
        "axes": axes.astype(np.float16),
        "movements": (movements @ axes).astype(np.float16),
        "lag_s": np.array(_ENROLMENT_LAGS_S[lag]),
    }


def check_liveness(utterance: Utterance, template: Arrays) -> Liveness:
    digits, times_s = utterance.digits, utterance.lips.times_s
    movements = template["movements"].astype(np.float32)
    lags_s = _lags_s(float(template["lag_s"]))
    moments_s = _moments_s(utterance, lags_s)
    seen = at_times(times_s, utterance.lips.patches @ template["axes"].astype(np.float32), moments_s)
    # Light, camera and pose add the same to every frame. What is left of a photo after this is nothing.
    seen -= seen.mean(axis=(1, 2), keepdims=True)
    seen *= _in_view(times_s, moments_s)[..., None]
    seen = _discount_posture(seen).reshape(len(lags_s), len(digits), -1)
    expected = _discount_posture(movements - movements[digits].mean(axis=(0, 1))).reshape(len(DIGITS), -1)

    expected_sizes = np.linalg.norm(expected, axis=-1)
    seen_sizes = np.linalg.norm(seen, axis=-1)
    vigour = np.minimum(seen_sizes / (_MIN_MOVEMENT * expected_sizes[digits] + 1e-6), 1)  # (lags, words)
    # (lags, words, digits), and nearer to zero for a mouth that hardly moves
    cosines = seen @ expected.T * vigour[..., None] / (seen_sizes[..., None] * expected_sizes + 1e-6)
    prompted = cosines[:, np.arange(len(digits)), digits]
    # Any speech resembles any digit somewhat, so the prompted one must stand out: from its nearest rivals
    # at any lag, and from the average digit, which is all that opening and closing in rhythm would match.
    rivals = np.log(np.exp(_RIVALRY * cosines).mean(axis=(0, 2))) / _RIVALRY
    evidence = prompted - (2 * rivals + np.maximum(cosines.mean(axis=2), 0)) / 3
    # Hiding or stilling the lips for a digit must cost as much as showing a wrong one.
    evidence -= _STILLNESS_COST * (1 - vigour)
    # A warped photo resembles no digit, so one may stand out by chance: it must also be a fair likeness.
    margins = np.minimum(_over_digits(evidence) - MIN_EVIDENCE, _over_digits(prompted) - MIN_LIKENESS)
    margin = float(margins.max())
    return Liveness(margin > 0, margin, float(lags_s[1 + margins.argmax()]))


def _over_digits(values: Floats) -> Floats:
    """Average (lags, words) to (lags - 2,). Each word may slip by a step, as no boundary is exact."""
    means: Floats = np.maximum(values[1:-1], np.maximum(values[:-2], values[2:])).mean(axis=1)
    return means


def _lags_s(enrolment_lag_s: float) -> Floats:
    """The lags to try. What looked like the enrolment camera's lag may be the person's way of speaking."""
    reach_s = MAX_LAG_S + _SPARE_LAG_S
    doubt_s = min(max(enrolment_lag_s, -_MAX_DOUBT_S), _MAX_DOUBT_S)
    return np.arange(min(doubt_s, 0) - reach_s, max(doubt_s, 0) + reach_s + _LAG_STEP_S / 2, _LAG_STEP_S)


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
    """The enrolment's camera lags too: find the lag at which the mouth best shows which digit is said."""
    pairs = (digits[:, None] == digits) & ~np.eye(len(digits), dtype=bool)
    centred = (sayings - sayings.mean(axis=1, keepdims=True)).reshape(*sayings.shape[:2], -1)
    agreement = (centred @ centred.swapaxes(1, 2))[:, pairs].sum(axis=1)
    preference = _ZERO_LAG_PREFERENCE * (_ENROLMENT_LAGS_S / MAX_LAG_S) ** 2
    return int(np.argmax(agreement / (np.abs(agreement).max() + 1e-9) - preference))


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
