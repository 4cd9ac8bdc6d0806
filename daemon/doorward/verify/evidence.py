"""What the verifier found out about one attempt. It decides nothing."""

from collections.abc import Mapping
from dataclasses import dataclass

from doorward.reasons import Reason

EXPERTS_OF_TRAIT = {"face": ("egm", "embedding"), "voice": ("sphericity", "hmm"), "lips": ("lips",)}
EXPERTS = tuple(expert for experts in EXPERTS_OF_TRAIT.values() for expert in experts)


@dataclass(frozen=True)
class Candidate:
    """One attempt against one enrolled person. None always means that it could not be measured."""

    person: str
    scores: Mapping[str, float]  # by expert, for those present; higher is more alike
    log_ratios: Mapping[str, float]  # the same as log-likelihood ratios, given the capture's quality
    fused: float | None
    # The share of strangers who would score as high: with all experts, the face's, and the voice's.
    impostor_rate: float | None
    face_impostor_rate: float | None
    voice_impostor_rate: float | None
    said_prompt: bool | None
    live: bool | None


@dataclass(frozen=True)
class Evidence:
    # Why a medium that was offered is of no use, the picture's first. Its experts are then absent.
    problems: tuple[Reason, ...]
    has_video: bool  # a photo is not video
    has_sound: bool
    quality: Mapping[str, float]  # by trait, from 0 (worthless) to 1
    searched: int  # how many people were scored
    # Best first: the two best of everyone, and each identity that was claimed and is enrolled.
    candidates: tuple[Candidate, ...]

    def candidate(self, person: str) -> Candidate | None:
        return next((candidate for candidate in self.candidates if candidate.person == person), None)
