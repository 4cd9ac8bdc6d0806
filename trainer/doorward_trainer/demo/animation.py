"""A portrait that talks: jaw, lips, teeth and tongue follow the speech, and the head sways."""

from collections.abc import Iterator

import cv2
import numpy as np

from doorward.arrays import Floats, Pixels
from doorward.media import Frame
from doorward_trainer.demo.portrait import HEIGHT_PX, ORIGIN_PX, WIDTH_PX, Looks, X, Y, band, ellipse, fill
from doorward_trainer.demo.speech import STEP_S, Speech

FRAME_RATE_HZ = 25
_JAW_TRAVEL_PX = 15
# Lips take their shape a little before the sound comes.
_LIP_LEAD_S = 0.03
_TEETH = (226, 220, 205)


def animate(portrait: Pixels, looks: Looks, speech: Speech, rng: np.random.Generator) -> Iterator[Frame]:
    """Each call is another visit: the person stands a little differently, in slightly different light."""
    # Turn in degrees, relative size, and place in pixels.
    stance = rng.normal((0, 1, 0, 0), (1.5, 0.025, 8, 4))
    sway_hz, sway_phase = rng.uniform(0.15, 0.4, 4), rng.uniform(0, 2 * np.pi, 4)
    exposure = rng.uniform(0.92, 1.05)
    # How much of the jaw's travel each pixel shares.
    jaw_share = np.clip((Y - looks.mouth_y + 8) / 20, 0, 1) * np.clip((looks.chin_y + 50 - Y) / 35, 0, 1)
    jaw_share *= np.exp(-((X / looks.half_width) ** 4) * 2)
    columns, rows = X + int(ORIGIN_PX[0]), Y + int(ORIGIN_PX[1])

    for time_s in np.arange(0, len(speech.tracks["jaw"]) * STEP_S - _LIP_LEAD_S - STEP_S, 1 / FRAME_RATE_HZ):
        step = round((time_s + _LIP_LEAD_S) / STEP_S)
        jaw, spread, bite, tongue = (
            float(speech.tracks[name][step]) for name in ("jaw", "spread", "bite", "tongue")
        )
        source_rows = rows - jaw_share * (0.8 * _JAW_TRAVEL_PX * jaw)
        picture = np.asarray(cv2.remap(portrait, columns, source_rows, cv2.INTER_LINEAR), np.uint8)
        _draw_mouth(picture, looks, jaw, spread, bite, tongue)
        turn, size, *place = stance + np.sin(2 * np.pi * sway_hz * time_s + sway_phase) * (1.2, 0.008, 3, 2)
        pose = cv2.getRotationMatrix2D((WIDTH_PX / 2, HEIGHT_PX * 0.8), turn, size)
        pose[:, 2] += place
        posed = cv2.warpAffine(picture, pose, (WIDTH_PX, HEIGHT_PX), borderMode=cv2.BORDER_REPLICATE)
        yield Frame(float(time_s), np.asarray(cv2.convertScaleAbs(posed, alpha=exposure), np.uint8))


def _draw_mouth(picture: Pixels, looks: Looks, jaw: float, spread: float, bite: float, tongue: float) -> None:
    rounding = max(-spread, 0)
    along = np.linspace(-1, 1, 33)
    x = along * looks.mouth_half_width * (1 + 0.14 * spread - 0.16 * rounding)
    drop = _JAW_TRAVEL_PX * jaw
    corners = looks.mouth_y + 0.3 * drop - 1.5 * spread * along**2
    # Rounded lips stay together near the corners.
    gap = np.clip(1 - (along / (0.92 - 0.35 * rounding)) ** 2, 0, 1) ** 0.6
    top = corners - gap * (0.42 * drop + 2 * bite + 8 * jaw * max(spread, 0) * (1 - jaw))
    bottom = corners + gap * 0.85 * drop * (1 - bite)
    fullness = looks.lip_thickness * (1 - 0.12 * spread + 0.2 * rounding) * (1 - along**2) ** 0.7
    cupids_bow = 1 - 0.25 * np.exp(-((along / 0.13) ** 2))
    bow = 1 - along**2
    upper_edge = np.minimum(top, corners - 0.42 * drop * bow) - 0.75 * fullness * cupids_bow
    lower_edge = np.maximum(bottom, corners + 0.85 * drop * bow * (1 - bite)) + fullness * (1 - 0.4 * bite)

    fill(picture, band(x, top, bottom), (48, 18, 22))
    teeth_x = 0.7 * x

    def inside(y: float) -> Floats:
        return np.asarray(np.clip(y, np.interp(teeth_x, x, top), np.interp(teeth_x, x, bottom)))

    if jaw > 0.05:
        upper_teeth_y, lower_teeth_y = looks.mouth_y + 2, looks.mouth_y + 1 + drop
        fill(picture, band(teeth_x, inside(lower_teeth_y - 0.3 * drop), inside(lower_teeth_y)), (140, 62, 68))
        fill(picture, band(teeth_x, inside(lower_teeth_y), inside(np.inf)), np.multiply(_TEETH, 0.8))
        fill(picture, band(teeth_x, inside(-np.inf), inside(upper_teeth_y)), _TEETH)
    fill(picture, band(x, upper_edge, top - 0.8), np.multiply(looks.lips, 0.8))
    fill(picture, band(x, bottom + 0.8, lower_edge), looks.lips)
    shine_y = float(bottom[len(x) // 2] + lower_edge[len(x) // 2]) / 2
    fill(picture, ellipse((0, shine_y), (x[-1] * 0.35, 0.8)), np.multiply(looks.lips, 1.13))
    if tongue > 0.3:
        fill(picture, ellipse((0, looks.mouth_y + 4), (11 * tongue, 2.5 * tongue)), (196, 104, 108))
