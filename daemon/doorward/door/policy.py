"""The decision: evidence and rules go in, a reason comes out. No clock, disk or network."""

from collections.abc import Callable
from dataclasses import dataclass

from doorward.reasons import Reason
from doorward.verify.evidence import Candidate, Evidence

DEFAULT_FALSE_ACCEPT_RATE = 1e-4

# The floors: whoever has stolen one trait must still be this unusually like the resident in the other.
FACE_FLOOR_RATE = 1e-3
# Voices are told apart less well than faces, so a stricter floor would refuse many residents in a street.
VOICE_FLOOR_RATE = 2e-2

# In a search, the best person must be this many times less likely to be a chance match than the second.
REQUIRED_LEAD = 10.0

# Given a person's id: None if the rules admit them here and now, or else why not.
Rules = Callable[[str], Reason | None]


@dataclass(frozen=True)
class Decision:
    reason: Reason
    # Set only for someone who was recognised and live, so that no stranger is logged under a resident's id.
    person: str | None = None
    candidate: Candidate | None = None  # whose scores the decision rests on

    @property
    def granted(self) -> bool:
        return self.reason is Reason.GRANTED


def mismatch(candidate: Candidate, false_accept_rate: float) -> Reason | None:
    """Apply the fused threshold and the floors to the traits that were scored. None is a match."""
    # Each test is written so that NaN fails it.
    if candidate.impostor_rate is None or not candidate.impostor_rate <= false_accept_rate:
        return Reason.NO_MATCH
    if candidate.face_impostor_rate is not None and not candidate.face_impostor_rate <= FACE_FLOOR_RATE:
        return Reason.FACE_MISMATCH
    if candidate.voice_impostor_rate is not None and not candidate.voice_impostor_rate <= VOICE_FLOOR_RATE:
        return Reason.VOICE_MISMATCH
    return None


def search_failure(evidence: Evidence, false_accept_rate: float) -> Reason | None:
    """None if a search of everyone settles on the first candidate, or else why it does not."""
    if not evidence.candidates:
        return Reason.NOT_ENROLLED
    best, *others = evidence.candidates
    # A stranger gets one chance against each person, so each gets a share of the rate.
    if reason := mismatch(best, false_accept_rate / evidence.searched):
        return reason
    second_rate = others[0].impostor_rate if others else None
    if second_rate is not None and not second_rate > REQUIRED_LEAD * (best.impostor_rate or 0.0):
        return Reason.AMBIGUOUS
    return None


def decide(
    evidence: Evidence,
    *,
    claim: str | None,
    rules: Rules,
    false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE,
) -> Decision:
    candidate = next(iter(evidence.candidates), None) if claim is None else evidence.candidate(claim)
    if reason := _capture_failure(evidence):
        return Decision(reason, candidate=candidate)
    if candidate is None or candidate.face_impostor_rate is None or candidate.voice_impostor_rate is None:
        return Decision(Reason.NOT_ENROLLED, candidate=candidate)
    if claim is None:
        reason = search_failure(evidence, false_accept_rate)
    else:
        reason = mismatch(candidate, false_accept_rate)
    if reason := reason or _liveness_failure(candidate):
        return Decision(reason, candidate=candidate)
    return Decision(rules(candidate.person) or Reason.GRANTED, candidate.person, candidate)


def _capture_failure(evidence: Evidence) -> Reason | None:
    if evidence.problems:
        return evidence.problems[0]
    if not evidence.has_video:
        return Reason.NO_VIDEO
    return None if evidence.has_sound else Reason.NO_SOUND


def _liveness_failure(candidate: Candidate) -> Reason | None:
    if not candidate.said_prompt:
        return Reason.WRONG_DIGITS
    return None if candidate.live else Reason.NOT_LIVE
