"""A door's news in an operator's words."""

import re
from collections.abc import Mapping

from doorward.link.messages import Health, Installed, LockNews, News, Prompt, State, Verdict
from doorward.verify.evidence import EXPERTS

EXPERT_NAMES = {
    "egm": "Face graph",
    "embedding": "Face network",
    "sphericity": "Voice timbre",
    "hmm": "Voice digits",
    "lips": "Lips",
    "fused": "Fused",
}
REASONS = {
    "granted": "Recognised, live and allowed",
    "no-video": "No video arrived",
    "no-face": "No face was found",
    "several-faces": "More than one face was in view",
    "face-lost": "The face left the picture",
    "face-too-small": "The face was too far away",
    "too-dark": "The face was too dark",
    "too-bright": "The face was burnt white",
    "blurred": "The face was blurred",
    "low-frame-rate": "Too few frames to follow the lips",
    "no-sound": "No sound arrived",
    "no-speech": "Nobody spoke",
    "clipped": "The sound was too loud",
    "too-noisy": "The speech was buried in noise",
    "not-enrolled": "Not enrolled",
    "wrong-digits": "The digits were not those asked for",
    "not-live": "The lips did not move with the sound",
    "no-match": "Like nobody who is enrolled",
    "face-mismatch": "The voice matched, but not the face",
    "voice-mismatch": "The face matched, but not the voice",
    "ambiguous": "Too like two people",
    "not-permitted": "Suspended, or not allowed at this door",
    "outside-hours": "Outside their hours",
    "pass-expired": "Their pass has expired",
    "clock-untrusted": "A timed pass, and the door's clock is not set",
    "roster-stale": "The door's roster is too old",
    "no-release": "The door has had no release yet",
    "paused": "Paused after too many failures",
    "inhibited": "The door is inhibited",
    "camera-fault": "The camera has failed",
    "microphone-fault": "The microphone has failed",
    "too-late": "Decided too late to open safely",
    "internal-error": "An error in the door; see its log",
}
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def describe(news: News | str, names: Mapping[str, str]) -> str:
    match news:
        case State():
            wait = f" for {news.wait_s:.0f} s" if news.wait_s else ""
            return f"{news.state}{wait}{', watch only' * news.watch_only}{_alarms(news.alarms)}"
        case Health():
            heat = "" if news.temperature_c is None else f", {news.temperature_c:.0f} °C"
            return f"{news.disk_free_mb:,} MB free, load {news.load:g}{heat}{_alarms(news.alarms)}"
        case Installed():
            refusal = "; a release was refused" * news.refused
            return f"roster {news.roster}, model {news.model}, {news.people} enrolled{refusal}"
        case Prompt():
            return " ".join(news.digits)
        case Verdict():
            who = f" {names.get(news.person, news.person)}" if news.person else ""
            verdict = f"GRANTED{who}" if news.granted else f"REFUSED{who}: {news.reason}"
            known = news.scores or {}
            scores = [
                f"{name} {known[name]:.3g}" for name in (*EXPERTS, "fused") if known.get(name) is not None
            ]
            return f"{verdict} ({', '.join(scores)})" if scores else verdict
        case LockNews():
            return news.outcome
    return str(news)


def for_terminal(text: str) -> str:
    """Spell out whatever could move the cursor, recolour the screen or reverse the line."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def _alarms(alarms: list[str]) -> str:
    return f"; ALARM {', '.join(alarms)}" if alarms else ""
