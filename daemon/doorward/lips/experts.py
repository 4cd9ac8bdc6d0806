"""The lips as the verifier sees them: an expert on who is speaking, and the check that they really are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from doorward.arrays import Arrays, Floats, stack, unnest
from doorward.errors import DoorwardError
from doorward.lips.digits import DigitModels, LipGallery, sayings
from doorward.lips.liveness import NOT_LIVE, Liveness, check_liveness, learn_movements
from doorward.lips.shape import LipModel
from doorward.lips.stream import NOT_A_DIGIT, LipProbe, LipStream, Utterance

__all__ = ["LipExperts", "LipGallery", "LipProbe", "LipStream", "Liveness", "Utterance"]


class LipExperts:
    """`part` holds the groups `model` and `digits`, and `search` if the contours are to be searched for."""

    def __init__(self, part: Arrays) -> None:
        groups: dict[str, Any] = unnest(part)
        self._model = LipModel(**groups["model"])
        self._digits = DigitModels(**groups["digits"])
        self._search_steps = groups["search"]["steps"] if "search" in groups else None

    def stream(self) -> LipStream:
        return LipStream(self._model, self._search_steps)

    def enrol(self, utterances: Sequence[Utterance]) -> Arrays:
        """Raises DoorwardError if no utterance shows lips saying digits."""
        usable = [utterance for utterance in utterances if _usable(utterance)]
        if not usable:
            raise DoorwardError(
                "No recording shows the lips saying digits. "
                "Record video with sound, at 15 frames a second or more."
            )
        said = [saying for utterance in usable for saying in sayings(utterance)]
        return {**self._digits.enrol(said), **learn_movements(usable)}

    def gallery(self, templates: Sequence[Arrays]) -> LipGallery:
        return self._digits.gallery(stack(templates))

    def score(self, utterance: Utterance, gallery: LipGallery) -> dict[str, Floats]:
        return {"lips": self._digits.score(sayings(utterance), gallery)} if _usable(utterance) else {}

    def liveness(self, utterance: Utterance, template: Arrays | None) -> Liveness:
        """Someone with no lip template is never live."""
        return check_liveness(utterance, template) if template and _usable(utterance) else NOT_LIVE


def _usable(utterance: Utterance) -> bool:
    return (
        utterance.lips.problem is None
        and len(utterance.words) == len(utterance.spans_s) > 0
        and NOT_A_DIGIT not in utterance.digits
        and bool(np.isfinite(utterance.spans_s).all())
    )
