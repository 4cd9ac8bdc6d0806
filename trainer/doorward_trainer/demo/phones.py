"""How the English digits are articulated: targets for the vocal tract and for the visible mouth.

The targets are textbook values, adjusted until digit models fitted on real speakers recognised every digit.
"""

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
    "iy": Phone(280, 2380, 2870, 0.30, 1.0, voicing=0.47),
    "ih": Phone(420, 1950, 2590, 0.42, 0.6, voicing=0.95),
    "ih-short": Phone(500, 1680, 2480, 0.45, 0.6),
    "ey": Phone(470, 1990, 2620, 0.62, 0.7),
    "eh": Phone(620, 1600, 2550, 0.72, 0.4),
    "ah": Phone(590, 1180, 2550, 0.72, 0.0, nasality=0.29),
    "ax": Phone(480, 1470, 2520, 0.36, 0.1, voicing=0.57),
    "aa": Phone(760, 1260, 2490, 1.00, 0.1),
    "ay-glide": Phone(510, 1830, 2480, 0.48, 0.6, voicing=0.74),
    "aa-nasal": Phone(620, 1200, 2520, 0.95, 0.2, voicing=0.7, nasality=0.46),
    "ay-nasal": Phone(470, 1980, 2430, 0.48, 0.6, voicing=0.82, nasality=0.74),
    "ao": Phone(490, 780, 2380, 0.55, -0.8, voicing=0.99),
    "ow": Phone(520, 1090, 2290, 0.52, -0.6, voicing=0.9),
    "ow-glide": Phone(420, 860, 2350, 0.25, -1.0, voicing=0.54),
    "uw-onset": Phone(330, 1740, 2260, 0.26, -0.7, voicing=0.92),
    "uw": Phone(290, 1020, 2280, 0.18, -1.0, voicing=0.45),
    "w": Phone(320, 580, 2240, 0.08, -1.0, voicing=0.39),
    "r": Phone(410, 1260, 1570, 0.28, -0.5, voicing=0.77),
    "n": Phone(240, 1720, 2380, 0.22, 0.2, voicing=0.27, nasality=0.77),
    "f": Phone(380, 1100, 2300, 0.10, 0.1, voicing=0, friction=0.037, friction_hz=1300, bite=1),
    "v": Phone(270, 1180, 2300, 0.10, 0.1, voicing=0.15, friction=0.013, friction_hz=1300, bite=1),
    "th": Phone(380, 1450, 2400, 0.28, 0.2, voicing=0, friction=0.044, friction_hz=1700, tongue=1),
    "s": Phone(340, 1600, 2650, 0.14, 0.7, voicing=0, friction=0.39, friction_hz=4100),
    "z": Phone(270, 1600, 2600, 0.14, 0.6, voicing=0.2, friction=0.14, friction_hz=4600),
    "t-closure": Phone(280, 1950, 2700, 0.16, 0.4, voicing=0),
    "t-burst": Phone(350, 1800, 2650, 0.18, 0.1, voicing=0, friction=0.17, friction_hz=3300),
    "t-breath": Phone(
        380, 1750, 2400, 0.24, -0.5, voicing=0, aspiration=0.12, friction=0.052, friction_hz=2700
    ),
    "t-release": Phone(350, 1850, 2700, 0.22, 0.4, voicing=0, friction=0.06, friction_hz=3500),
    "k-closure": Phone(320, 2050, 2400, 0.30, 0.5, voicing=0),
    "k-burst": Phone(
        350, 1950, 2450, 0.26, 0.5, voicing=0, aspiration=0.07, friction=0.045, friction_hz=2200
    ),
    "rest": Phone(500, 1500, 2500, 0.00, 0.0, voicing=0),
}

# Each digit's phones, with their usual lengths in milliseconds.
PRONUNCIATIONS = {
    "0": [("z", 90), ("ih", 95), ("r", 80), ("ow", 110), ("ow-glide", 90)],
    "1": [("w", 80), ("ah", 110), ("n", 110)],
    "2": [("t-burst", 35), ("t-breath", 70), ("uw-onset", 120), ("uw", 135)],
    "3": [("th", 95), ("r", 80), ("iy", 190)],
    "4": [("f", 110), ("ao", 180), ("r", 130)],
    "5": [("f", 110), ("aa", 175), ("ay-glide", 105), ("v", 80)],
    "6": [("s", 125), ("ih-short", 80), ("k-closure", 65), ("k-burst", 25), ("s", 140)],
    "7": [("s", 115), ("eh", 105), ("v", 55), ("ax", 70), ("n", 105)],
    "8": [("ey", 135), ("iy", 85), ("t-closure", 70), ("t-release", 55)],
    "9": [("n", 100), ("aa-nasal", 170), ("ay-nasal", 80), ("n", 105)],
}
