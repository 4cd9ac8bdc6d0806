"""All that a door tells dashboards: its live news, its health and release, and what an outage held back."""

import json
import time
from collections.abc import Mapping
from importlib.metadata import version

from doorward.door.releases import ActiveRelease
from doorward.door.store import Store
from doorward.link.broker import Broker
from doorward.link.health import read_health
from doorward.link.home_assistant import HomeAssistant
from doorward.link.late import LateNews
from doorward.link.messages import Installed, State, Verdict
from doorward.settings.door import DoorSettings

HEALTH_INTERVAL_S = 60.0


class Newsroom:
    """The door's publisher. Make it before the broker starts, and call `tend` between attempts."""

    def __init__(self, broker: Broker, settings: DoorSettings, store: Store, release: ActiveRelease) -> None:
        self._broker = broker
        self._state_folder = settings.state
        self._release = release
        self._late = LateNews(broker, store, with_scores=settings.scores != "none")
        self._home = (
            HomeAssistant(broker, settings.door, wanted) if (wanted := settings.home_assistant) else None
        )
        self._version = version("doorward")
        self._started_s = time.monotonic()
        self._alarms: list[str] | None = None
        self._health_due_s = 0.0
        self._installed: Installed | None = None

    def event(self, name: str, content: Mapping[str, object]) -> None:
        connection = self._broker.connections
        if self._broker.send(f"{self._broker.root}/{name}", json.dumps(content).encode()):
            self._late.sent_live(name, content, connection)
            if self._home and name == "decision":
                self._home.decided(Verdict.model_validate(content), self._release.roster.members)

    def retain(self, name: str, content: Mapping[str, object] | bytes) -> None:
        payload = content if isinstance(content, bytes) else json.dumps(content).encode()
        self._broker.retain(f"{self._broker.root}/{name}", payload)
        if name == "state" and (alarms := State.model_validate_json(payload).alarms) != self._alarms:
            self._alarms, self._health_due_s = alarms, 0.0

    def tend(self) -> None:
        now_s, roster = time.monotonic(), self._release.roster
        if self._alarms is not None and now_s >= self._health_due_s:
            self._health_due_s = now_s + HEALTH_INTERVAL_S
            health = read_health(self._state_folder, self._alarms, now_s - self._started_s)
            self.retain("health", health.model_dump(mode="json"))
        installed = Installed(
            **self._release.serials,
            pack=self._release.pack,
            issued_at=roster.issued_at if roster.serial else None,
            people=len(roster.members),
            refused=self._release.fault is not None,
            version=self._version,
        )
        if installed != self._installed:
            self._installed = installed
            self.retain("release", installed.model_dump(mode="json"))
        self._late.tend()
        if self._home:
            self._home.tend(roster.members)
