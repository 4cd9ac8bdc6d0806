"""What the door needs of the world outside it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from doorward.errors import DoorwardError
from doorward.formats.protocol import Command, ReplyKind
from doorward.media import Frame, Sound, Words
from doorward.reasons import Reason

# The time.monotonic() at which an item reached the door's senses, and the item.
Captured = tuple[float, Frame | Sound]


class SensorError(DoorwardError):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Sensors(Protocol):
    def tend(self) -> set[str]:
        """Reopen whatever has stopped, and return the alarms."""

    def wait_until_ready(self) -> None:
        """Raise SensorError unless pictures and sound are arriving, or soon are."""

    def listening(self, attempt: str) -> AbstractContextManager[Iterator[Captured]]:
        """Deliver what is captured from now on. The iterator may raise SensorError."""

    @property
    def camera_alive(self) -> bool: ...


class LockOutcome(StrEnum):
    SENT = "sent"  # followed by one of the next three
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"
    FAILED = "failed"
    # Nothing was sent, and nothing will be.
    EXPIRED = "expired"
    UNREACHABLE = "unreachable"
    WATCH_ONLY = "watch-only"


class Lock(Protocol):
    def unlock(self, attempt: str, deadline_s: float) -> LockOutcome:
        """Send the command before `deadline_s` on the monotonic clock, or never."""

    def outcomes(self) -> list[tuple[str, LockOutcome]]:
        """The attempts whose command has been answered or has timed out since the last call."""

    def alarms(self) -> set[str]: ...


@dataclass(frozen=True)
class Trigger:
    source: str
    claim: str | None = None


class Requests(Protocol):
    def next_trigger(self, timeout_s: float) -> Trigger | None: ...

    def discard_trigger(self) -> None: ...

    def next_inhibit(self) -> bool | None:
        """The newest position asked of the inhibit switch since the last call."""


@dataclass(frozen=True)
class Order:
    """A command of the site's that has been found genuine and fresh."""

    command: Command
    received_s: float  # on the monotonic clock
    reply: Callable[[ReplyKind, bytes], None]

    @property
    def by(self) -> str:
        return f"site:{self.command.by}"


class Orders(Protocol):
    def next_unlock(self) -> Order | None: ...

    def next_other(self) -> Order | None: ...


class Publisher(Protocol):
    def event(self, name: str, content: Mapping[str, object]) -> None:
        """Publish now, or not at all."""

    def retain(self, name: str, content: Mapping[str, object] | bytes) -> None:
        """Keep the broker's copy equal to this."""


class Panel(Protocol):
    """A speaker, light or display. Each call returns when the door is quiet again."""

    def prompt(self, words: Words, pace: float) -> None: ...

    def result(self, message: str, *, opened: bool) -> None: ...

    def alarms(self) -> set[str]: ...
