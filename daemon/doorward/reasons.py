"""Every outcome of an attempt. The values are published, so they are part of the interface."""

from enum import StrEnum


class Reason(StrEnum):
    GRANTED = "granted"

    # The capture was not usable.
    NO_VIDEO = "no-video"
    NO_FACE = "no-face"
    SEVERAL_FACES = "several-faces"
    FACE_LOST = "face-lost"
    FACE_TOO_SMALL = "face-too-small"
    TOO_DARK = "too-dark"
    TOO_BRIGHT = "too-bright"
    BLURRED = "blurred"
    LOW_FRAME_RATE = "low-frame-rate"
    NO_SOUND = "no-sound"
    NO_SPEECH = "no-speech"
    CLIPPED = "clipped"
    TOO_NOISY = "too-noisy"

    # The evidence fell short.
    NOT_ENROLLED = "not-enrolled"
    WRONG_DIGITS = "wrong-digits"
    NOT_LIVE = "not-live"
    NO_MATCH = "no-match"
    FACE_MISMATCH = "face-mismatch"
    VOICE_MISMATCH = "voice-mismatch"
    AMBIGUOUS = "ambiguous"

    # The rules do not admit this person here and now.
    NOT_PERMITTED = "not-permitted"
    OUTSIDE_HOURS = "outside-hours"
    PASS_EXPIRED = "pass-expired"
    CLOCK_UNTRUSTED = "clock-untrusted"
    ROSTER_STALE = "roster-stale"

    # The door could not or would not try.
    NO_RELEASE = "no-release"
    PAUSED = "paused"
    INHIBITED = "inhibited"
    CAMERA_FAULT = "camera-fault"
    MICROPHONE_FAULT = "microphone-fault"
    TOO_LATE = "too-late"
    INTERNAL_ERROR = "internal-error"


ADVICE: dict[Reason, str] = {
    Reason.NO_VIDEO: "a video is needed, not a photo or sound alone",
    Reason.NO_FACE: "no face was found; look at the camera from about an arm's length",
    Reason.SEVERAL_FACES: "more than one face is in view; record one person alone",
    Reason.FACE_LOST: "the face left the picture; stay in view until the last digit",
    Reason.FACE_TOO_SMALL: "the face is too small; come closer to the camera",
    Reason.TOO_DARK: "the face is too dark; light it from the front",
    Reason.TOO_BRIGHT: "the face is burnt white; shade it, or lower the camera's exposure",
    Reason.BLURRED: "the face is blurred; hold still, and clean or focus the lens",
    Reason.LOW_FRAME_RATE: "there are too few frames to follow the lips; record at 15 a second or more",
    Reason.NO_SOUND: "there is no sound; check the microphone",
    Reason.NO_SPEECH: "no speech was heard; speak up, nearer to the microphone",
    Reason.CLIPPED: "the sound is clipped; lower the microphone's gain",
    Reason.TOO_NOISY: "the speech is buried in noise; speak up, or find a quieter moment",
    Reason.WRONG_DIGITS: "the digits heard are not the ones given; say each once, in order",
    Reason.NOT_LIVE: "the lips do not move with the sound; keep the mouth in view while speaking",
}
