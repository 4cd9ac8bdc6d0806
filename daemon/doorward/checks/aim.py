"""Framing the camera, and measuring how far its pictures lag behind the microphone."""

from collections.abc import Sequence

import numpy as np

from doorward.arrays import Floats
from doorward.checks.levels import light_level
from doorward.errors import DoorwardError
from doorward.face.tracker import OUTER_EYE_CORNERS, Sighting
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound

MAX_LAG_S = 0.4
# The lip check allows for 150 ms, and this measurement has an error of its own.
TOLERATED_LAG_S = 0.08
SMALLEST_FACE_PX = 120
_INNER_LIPS = (13, 14)
_STEP_S = 0.01
_RISE_STEPS = 8
_LEAST_CORRELATION = 0.3
_AGREEMENT_S = 0.045


def framing(frame: Frame, sighting: Sighting | None) -> str:
    """Describe a well-framed face, or raise DoorwardError with what to change."""
    if sighting is None:
        light_level(frame.rgb)
        raise DoorwardError("No face. Stand where a visitor would; if you do, check camera.rotation.")
    size = np.array(frame.rgb.shape[1::-1])
    low, high = sighting.landmarks.min(axis=0), sighting.landmarks.max(axis=0)
    side_px = (high - low).max()
    if side_px < SMALLEST_FACE_PX:
        raise DoorwardError(f"The face is {side_px:.0f} px high, under {SMALLEST_FACE_PX}. Come closer.")
    if side_px > 0.8 * size.min():
        raise DoorwardError("The face fills the picture. Step back.")
    across, down = (low + high) / 2 / size - 0.5
    if abs(down) > 0.2:
        raise DoorwardError(f"Tilt the camera {'down' if down > 0 else 'up'}.")
    if abs(across) > 0.2:
        raise DoorwardError(f"Turn the camera to its {'right' if across > 0 else 'left'}.")
    (left, top), (right, bottom) = np.maximum(low, 0).astype(int), high.astype(int)
    return f"face {side_px:.0f} px high, light on it {light_level(frame.rgb[top:bottom, left:right])}"


def picture_lag_s(sightings: Sequence[Sighting], sound: Sound) -> float:
    """How much later the lips part in the pictures than the sound starts, best on syllables such as "pa"."""
    unclear = DoorwardError(
        'The lips and the sound could not be lined up. Say "pa" sharply, at uneven intervals.'
    )
    step = round(_STEP_S * SAMPLE_RATE_HZ)
    steps, reach = len(sound.samples) // step, round(MAX_LAG_S / _STEP_S)
    if len(sightings) < 30 or steps < 4 * reach:
        raise unclear
    loudness = np.sqrt(np.square(sound.samples[: steps * step]).reshape(steps, step).mean(axis=1))
    landmarks = np.stack([sighting.landmarks for sighting in sightings])
    opening = np.interp(
        sound.time_s + (np.arange(steps) + 0.5) * _STEP_S,
        [sighting.time_s for sighting in sightings],
        _distance(landmarks, _INNER_LIPS) / _distance(landmarks, OUTER_EYE_CORNERS),
    )
    # Lips also move in silence, which can pass for a lag once, but seldom for the same one twice.
    halves = zip(np.array_split(opening, 2), np.array_split(np.sqrt(loudness), 2), strict=True)
    first_s, second_s = (_lag_s(_rises(seen), _rises(heard), reach) for seen, heard in halves)
    if not abs(first_s - second_s) <= _AGREEMENT_S:
        raise unclear
    return (first_s + second_s) / 2


def _lag_s(seen: Floats, heard: Floats, reach: int) -> float:
    """NaN if no shift of fewer than `reach` steps lines the two up."""
    correlations = np.correlate(np.pad(seen, reach), heard) / len(heard)
    best = int(correlations.argmax())
    return (
        (best - reach) * _STEP_S
        if correlations[best] >= _LEAST_CORRELATION and 0 < best < 2 * reach
        else np.nan
    )


def _distance(landmarks: Floats, pair: tuple[int, int]) -> Floats:
    """(frames,) from (frames, 468, 2)."""
    return np.asarray(np.linalg.norm(landmarks[:, pair[0]] - landmarks[:, pair[1]], axis=1))


def _rises(signal: Floats) -> Floats:
    """Onsets are sharp in both lips and sound, while endings are not. Standardised."""
    rises = np.maximum(signal[_RISE_STEPS:] - signal[:-_RISE_STEPS], 0)
    return np.asarray((rises - rises.mean()) / (rises.std() + 1e-9))
