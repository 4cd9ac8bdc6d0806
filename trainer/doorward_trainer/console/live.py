"""What the doors are doing now, and their latest attempts."""

import threading
from dataclasses import dataclass, replace

from doorward.link.messages import Decided, Health, Installed, LockNews, Prompt, State, Verdict
from doorward_trainer.console.feed import Heard

SHOWN_ATTEMPTS = 12
MAX_DOORS = 1000


@dataclass(frozen=True)
class LiveDoor:
    name: str
    online: bool = False
    state: State | None = None
    health: Health | None = None
    release: Installed | None = None
    prompt: Prompt | None = None  # while it listens


@dataclass(frozen=True)
class LiveAttempt:
    door: str
    verdict: Verdict
    outcome: str | None = None

    @property
    def live(self) -> Decided | None:
        """The whole message, unless the attempt is known only from the audit log."""
        return self.verdict if isinstance(self.verdict, Decided) else None


class Live:
    def __init__(self) -> None:
        self.fault: str | None = None
        self._lock = threading.Lock()
        self._doors: dict[str, LiveDoor] = {}
        self._attempts: dict[tuple[str, str], LiveAttempt] = {}

    def doors(self) -> dict[str, LiveDoor]:
        with self._lock:
            return dict(self._doors)

    def attempts(self) -> list[LiveAttempt]:
        """Newest first."""
        with self._lock:
            return list(reversed(self._attempts.values()))

    def set_fault(self, fault: str | None) -> None:
        with self._lock:
            self.fault = fault
            if fault:  # The broker tells us afresh when it is back.
                self._doors = {name: LiveDoor(name) for name in self._doors}

    def hear(self, heard: Heard) -> None:
        with self._lock:
            if heard.door in self._doors or len(self._doors) < MAX_DOORS:
                self._doors[heard.door] = _updated(self._doors.get(heard.door, LiveDoor(heard.door)), heard)
            if isinstance(heard.news, Verdict | LockNews):
                self._note(heard.door, heard.news, is_late=heard.topic.startswith("late/"))

    def _note(self, door: str, news: Verdict | LockNews, *, is_late: bool) -> None:
        key = door, news.attempt
        if isinstance(news, LockNews):
            if attempt := self._attempts.get(key):
                self._attempts[key] = replace(attempt, outcome=news.outcome)
        elif key not in self._attempts:
            self._attempts[key] = LiveAttempt(door, news)
            # Live news is the newest, even from a door whose clock is wrong.
            ordered = list(self._attempts.items())
            if is_late:
                ordered.sort(key=lambda item: item[1].verdict.time)
            self._attempts = dict(ordered[-SHOWN_ATTEMPTS:])


def _updated(door: LiveDoor, heard: Heard) -> LiveDoor:
    match heard.news:
        case str(status):
            return replace(door, online=status == "online")
        case State() as state:
            return replace(
                door, state=state, prompt=door.prompt if state.state in ("listening", "enrolling") else None
            )
        case Health() as health:
            return replace(door, health=health)
        case Installed() as release:
            return replace(door, release=release)
        case Prompt() as prompt:
            return replace(door, prompt=prompt)
        case Decided():
            return replace(door, prompt=None)
    return door
