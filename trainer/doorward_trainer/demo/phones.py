"""How the English digits are articulated: targets for the vocal tract and for the visible mouth."""

from typing import NamedTuple


class Phone(NamedTuple):
    # The first three formants of an adult man.
    f1_hz: float
    f2_hz: float
    f3_hz: float
    # The mouth: jaw from 0 (shut) to 1, lips from -1 (rounded) to 1 (spread).
    jaw: float
    spread: float
    # Amplitudes of the three sources, against a stressed vowel's 1.
    voicing: float = 1.0
    aspiration: float = 0.0
    friction: float = 0.0
    # The friction's spectrum rises to this frequency; the lower it is, the flatter the hiss.
    friction_hz: float = 4000.0
    nasality: float = 0.0
    # From 0 to 1: the lower lip against the upper teeth, and the tongue between the teeth.
    bite: float = 0.0
    tongue: float = 0.0


PHONES = {
    "iy": Phone(300, 2250, 2950, 0.30, 1.0, voicing=0.8),
    "ih": Phone(420, 1900, 2600, 0.42, 0.6),
    "ey": Phone(470, 1980, 2620, 0.62, 0.7),
    "eh": Phone(570, 1680, 2540, 0.72, 0.4),
    "ah": Phone(640, 1200, 2520, 0.72, 0.0),
    "ax": Phone(480, 1450, 2500, 0.36, 0.1, voicing=0.6),
    "aa": Phone(740, 1230, 2500, 1.00, 0.1),
    "ay-glide": Phone(510, 1850, 2520, 0.48, 0.6, voicing=0.75),
    "ao": Phone(490, 780, 2380, 0.55, -0.8),
    "ow": Phone(510, 1080, 2300, 0.52, -0.6, voicing=0.9),
    "ow-glide": Phone(420, 860, 2350, 0.25, -1.0, voicing=0.55),
    "uw-onset": Phone(340, 1620, 2300, 0.26, -0.7, voicing=0.9),
    "uw": Phone(320, 1050, 2230, 0.18, -1.0, voicing=0.7),
    "w": Phone(320, 660, 2250, 0.08, -1.0, voicing=0.45),
    "r": Phone(420, 1220, 1620, 0.28, -0.5, voicing=0.7),
    "n": Phone(270, 1480, 2550, 0.22, 0.2, voicing=0.32, nasality=1.0),
    "f": Phone(380, 1100, 2300, 0.10, 0.1, voicing=0, friction=0.035, friction_hz=1300, bite=1.0),
    "v": Phone(280, 1200, 2300, 0.10, 0.1, voicing=0.16, friction=0.015, friction_hz=1300, bite=1.0),
    "th": Phone(380, 1450, 2400, 0.28, 0.2, voicing=0, friction=0.03, friction_hz=1900, tongue=1.0),
    "s": Phone(340, 1600, 2650, 0.14, 0.7, voicing=0, friction=0.2, friction_hz=4700),
    "z": Phone(270, 1600, 2600, 0.14, 0.6, voicing=0.2, friction=0.13, friction_hz=4600),
    "t-closure": Phone(280, 1950, 2700, 0.16, 0.4, voicing=0),
    "t-burst": Phone(350, 1800, 2650, 0.18, 0.1, voicing=0, friction=0.16, friction_hz=3300),
    "t-breath": Phone(
        380, 1750, 2400, 0.24, -0.5, voicing=0, aspiration=0.1, friction=0.06, friction_hz=2800
    ),
    "t-release": Phone(350, 1850, 2700, 0.22, 0.4, voicing=0, friction=0.06, friction_hz=3500),
    "k-closure": Phone(320, 2050, 2400, 0.30, 0.5, voicing=0),
    "k-burst": Phone(350, 1950, 2450, 0.26, 0.5, voicing=0, aspiration=0.07, friction=0.04, friction_hz=2200),
    "rest": Phone(500, 1500, 2500, 0.0, 0.0, voicing=0),
}

# Each digit's phones, with their usual lengths in milliseconds.
PRONUNCIATIONS = {
    "0": [("z", 90), ("ih", 100), ("r", 80), ("ow", 110), ("ow-glide", 90)],
    "1": [("w", 100), ("ah", 160), ("n", 130)],
    "2": [("t-burst", 35), ("t-breath", 70), ("uw-onset", 100), ("uw", 160)],
    "3": [("th", 100), ("r", 80), ("iy", 220)],
    "4": [("f", 110), ("ao", 180), ("r", 130)],
    "5": [("f", 110), ("aa", 170), ("ay-glide", 100), ("v", 80)],
    "6": [("s", 130), ("ih", 115), ("k-closure", 65), ("k-burst", 25), ("s", 140)],
    "7": [("s", 120), ("eh", 115), ("v", 55), ("ax", 70), ("n", 110)],
    "8": [("ey", 130), ("iy", 85), ("t-closure", 70), ("t-release", 55)],
    "9": [("n", 90), ("aa", 170), ("ay-glide", 100), ("n", 110)],
}
