"""What each audience is told of a decision."""

import math
from collections.abc import Mapping

from doorward.door.policy import Decision
from doorward.door.ports import LockOutcome
from doorward.reasons import Reason
from doorward.settings.door import Messages
from doorward.verify.evidence import Evidence


def message(messages: Messages, reason: Reason, outcome: LockOutcome | None = None) -> str:
    """What the visitor hears. It never tells an impostor which of their traits passed."""
    match reason:
        case Reason.GRANTED:
            granted = {None: messages.welcome, LockOutcome.SENT: messages.welcome}
            return (granted | {LockOutcome.WATCH_ONLY: messages.watch_only}).get(outcome, messages.lock_fault)
        case Reason.NO_FACE | Reason.FACE_LOST:
            return messages.face_camera
        case Reason.NO_SPEECH | Reason.TOO_NOISY:
            return messages.speak_up
        case Reason.NOT_PERMITTED | Reason.OUTSIDE_HOURS | Reason.PASS_EXPIRED:
            return messages.not_now
    if reason in _OUT_OF_SERVICE:
        return messages.out_of_service
    return {
        Reason.SEVERAL_FACES: messages.one_at_a_time,
        Reason.FACE_TOO_SMALL: messages.come_closer,
        Reason.TOO_DARK: messages.too_dark,
        Reason.TOO_BRIGHT: messages.too_bright,
        Reason.BLURRED: messages.hold_still,
        Reason.CLIPPED: messages.speak_softly,
        Reason.PAUSED: messages.paused,
    }.get(reason, messages.try_again)


_OUT_OF_SERVICE = {
    Reason.NO_VIDEO,
    Reason.NO_SOUND,
    Reason.LOW_FRAME_RATE,
    Reason.CLOCK_UNTRUSTED,
    Reason.ROSTER_STALE,
    Reason.NO_RELEASE,
    Reason.INHIBITED,
    Reason.CAMERA_FAULT,
    Reason.MICROPHONE_FAULT,
    Reason.INTERNAL_ERROR,
}


def measurements(decision: Decision, evidence: Evidence | None, *, with_scores: bool) -> dict[str, object]:
    """Scores tell a stranger how near they came, so the caller says whether this audience gets them."""
    fields: dict[str, object] = dict.fromkeys(
        ("scores", "log_ratios", "impostor_rate", "said_prompt", "live")
    )
    if with_scores and (candidate := decision.candidate):
        fields = {
            "scores": _numbers({**candidate.scores, "fused": candidate.fused}),
            "log_ratios": _numbers(candidate.log_ratios),
            "impostor_rate": _number(candidate.impostor_rate),
            "said_prompt": None if candidate.said_prompt is None else bool(candidate.said_prompt),
            "live": None if candidate.live is None else bool(candidate.live),
        }
    return fields | {"quality": _numbers(evidence.quality) if evidence else None}


def _numbers(values: Mapping[str, float | None]) -> dict[str, float | None]:
    return {name: _number(value) for name, value in values.items()}


def _number(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return float(f"{value:.5g}") if value is not None and math.isfinite(value) else None
