"""Every public message of a door. The JSON schemas and our own readers both come from these models."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from doorward.door.ports import LockOutcome
from doorward.formats.roster import RandomId
from doorward.reasons import Reason


def plausible(time: datetime) -> datetime:
    """At the calendar's ends, a change of time zone would overflow."""
    if not 1900 < time.year < 9000:
        raise ValueError("is no time that a door's clock can show")
    return time


Time = Annotated[AwareDatetime, AfterValidator(plausible)]
ByName = dict[str, float | None]
Activity = Literal["ready", "listening", "enrolling", "waiting", "paused", "inhibited"]
Alarms = Annotated[list[str], Field(description="The names of the faults that hold now.")]


class News(BaseModel):
    """Unknown fields are ignored, since a later door may add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Serials(News):
    roster: int = Field(description="The serial of the roster in use.")
    model: int = Field(description="The serial of the model in use.")


class State(Serials):
    """What the door is doing."""

    state: Activity
    wait_s: float = Field(description="What was left of a wait or pause when the message was made.")
    alarms: Alarms
    watch_only: bool = Field(description="The door decides and logs, but opens nothing.")


class Health(News):
    """How the door's machine is. Sent each minute, and when an alarm changes."""

    time: Time
    ok: bool = Field(description="There is no alarm.")
    alarms: Alarms
    uptime_s: int = Field(description="Of the daemon.")
    load: float = Field(description="The system's load average over a minute.")
    disk_free_mb: int
    temperature_c: float | None = Field(description="Of the processor, where the system tells it.")


class Installed(Serials):
    """The release in use. Before the first, both serials are 0."""

    pack: str = Field(description="The start of the pack's hash.")
    issued_at: Time | None = Field(description="When the roster was signed.")
    people: int = Field(description="How many are on the roster.")
    refused: bool = Field(description="Another release was offered and is not in use.")
    version: str = Field(description="Of the daemon.")


class OfAttempt(News):
    attempt: RandomId = Field(description="The same in all the messages of one attempt.")


class Prompt(OfAttempt):
    """The door has asked for digits, and is listening."""

    digits: list[Annotated[str, Field(pattern=r"^[0-9]$")]]
    answer_within_s: float


class Verdict(OfAttempt):
    """A decision, as the audit log holds it."""

    time: Time
    granted: bool = Field(description="The door's verdict. Only `lock` says whether anything opened.")
    reason: Reason
    person: RandomId | None = Field(description="Someone who was recognised and live.")
    scores: ByName | None = Field(description="By expert, and `fused`. Higher is more alike.")


class Decided(Verdict):
    """The end of an attempt."""

    message: str = Field(description="What the visitor was told.")
    log_ratios: ByName | None = Field(description="By expert. Positive speaks for the person.")
    impostor_rate: float | None = Field(description="The share of strangers who would score as high.")
    said_prompt: bool | None
    live: bool | None = Field(description="The lips moved with the digits.")
    quality: ByName | None = Field(description="Of each trait's capture, from 0 to 1.")


class LockNews(OfAttempt):
    """What became of a grant."""

    outcome: LockOutcome


class LateLockNews(LockNews):
    """What became of a grant, as the audit log holds it."""

    time: Time


@dataclass(frozen=True)
class Channel:
    payload: TypeAdapter[Any]
    retained: bool = False
    is_json: bool = True

    def read(self, payload: bytes) -> News | str:
        """Raises ValueError."""
        news: News | str = (
            self.payload.validate_json(payload)
            if self.is_json
            else self.payload.validate_python(payload.decode())
        )
        return news


# By topic, below a door's root.
CHANNELS = {
    "status": Channel(TypeAdapter(Literal["online", "offline"]), retained=True, is_json=False),
    "state": Channel(TypeAdapter(State), retained=True),
    "health": Channel(TypeAdapter(Health), retained=True),
    "release": Channel(TypeAdapter(Installed), retained=True),
    "prompt": Channel(TypeAdapter(Prompt)),
    "decision": Channel(TypeAdapter(Decided)),
    "lock": Channel(TypeAdapter(LockNews)),
    "late/decision": Channel(TypeAdapter(Verdict)),
    "late/lock": Channel(TypeAdapter(LateLockNews)),
}


def json_schema(topic: str) -> dict[str, Any]:
    channel = CHANNELS[topic]
    note = {} if channel.is_json else {"description": "Plain text, without JSON's quotes."}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **channel.payload.json_schema(),
        "title": f"doorward/v1/<door>/{topic}",
        **note,
    }
