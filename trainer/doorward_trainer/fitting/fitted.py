"""What fitting one trait's experts gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from doorward.arrays import Arrays, Bools, Floats


@dataclass(frozen=True)
class Trials:
    """Scores of people whom the scoring models never saw, in good and bad conditions, for calibration."""

    genuine: Bools  # (trials,)
    quality: Floats  # (trials,) the probe's, from 0 to 1
    scores: Mapping[str, Floats]  # by expert, (trials,)


@dataclass(frozen=True)
class Fitted:
    part: Arrays  # the trait's part of the pack
    trials: Trials
