"""The door's own topics: what it publishes, and what it may be asked. See docs/mqtt.md."""

import threading
from collections import deque
from functools import partial

from pydantic import Field, ValidationError

from doorward.door.ports import Trigger
from doorward.formats.signing import Record
from doorward.link.broker import Broker, Message
from doorward.link.payloads import value_at
from doorward.media import Words
from doorward.settings.door import DoorSettings, TriggerSettings

MAX_CLAIM_LENGTH = 100
REMEMBERED_TRIGGER_IDS = 256


def door_root(door: str) -> str:
    return f"doorward/v1/{door}"


class Display:
    """Plain text for a screen outside, whose account then needs to read nothing else."""

    def __init__(self, broker: Broker) -> None:
        self._show = partial(broker.send, f"{broker.root}/display")

    def prompt(self, words: Words, pace: float) -> None:
        self._show(" ".join(words).encode())

    def result(self, message: str, *, opened: bool) -> None:
        self._show(message.encode())

    def alarms(self) -> set[str]:
        return set()


class _TriggerBody(Record):
    claim: str | None = Field(default=None, min_length=1, max_length=MAX_CLAIM_LENGTH)
    id: str | None = Field(default=None, min_length=1, max_length=100)


class Inbox:
    """Holds the newest trigger and the newest inhibit request, so no flood can make it grow."""

    def __init__(self, broker: Broker, settings: DoorSettings) -> None:
        self._trigger: Trigger | None = None
        self._triggered = threading.Condition()
        self._inhibit: deque[bool] = deque(maxlen=1)
        self._ids: deque[str] = deque(maxlen=REMEMBERED_TRIGGER_IDS)
        broker.subscribe(f"{broker.root}/trigger", self._on_trigger)
        broker.subscribe(f"{broker.root}/inhibit/set", self._on_inhibit)
        for trigger in settings.triggers:
            broker.subscribe(trigger.topic, partial(self._on_sensor, trigger))

    def offer(self, source: str, claim: str | None = None) -> None:
        with self._triggered:
            self._trigger = Trigger(source, claim)
            self._triggered.notify()

    def next_trigger(self, timeout_s: float) -> Trigger | None:
        with self._triggered:
            trigger = self._triggered.wait_for(lambda: self._trigger, timeout_s)
            self._trigger = None
        return trigger

    def discard_trigger(self) -> None:
        self.next_trigger(0)

    def next_inhibit(self) -> bool | None:
        return self._inhibit.pop() if self._inhibit else None

    def _on_trigger(self, message: Message) -> None:
        try:
            body = _TriggerBody.model_validate_json(message.payload or b"{}")
        except ValidationError:
            return
        if message.retained or body.id in self._ids:
            return
        if body.id is not None:
            self._ids.append(body.id)
        self.offer("mqtt", body.claim)

    def _on_sensor(self, settings: TriggerSettings, message: Message) -> None:
        value = value_at(message.payload, settings.field)
        if message.retained or value is None or settings.equals not in (None, value):
            return
        if settings.claim_field is None:
            self.offer(settings.topic)
        elif (claim := value_at(message.payload, settings.claim_field)) and len(claim) <= MAX_CLAIM_LENGTH:
            self.offer(settings.topic, claim)

    def _on_inhibit(self, message: Message) -> None:
        if not message.retained and message.payload in (b"ON", b"OFF"):
            self._inhibit.append(message.payload == b"ON")
