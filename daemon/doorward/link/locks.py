"""Commanding a lock over MQTT: now or never, once, and then watching for its answer."""

import logging
import queue
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.door.ports import LockOutcome
from doorward.link.broker import Broker, Message
from doorward.link.controller import Unlock
from doorward.link.payloads import value_at
from doorward.link.presets import Availability, Reply, contract, controller_root
from doorward.settings.locks import DoorwardLock, LockSettings

# How long the kernel may go on trying to deliver a command that the broker has not taken.
DELIVERY_S = 1.0

log = logging.getLogger(__name__)


@dataclass
class _Pending:
    attempt: str
    until_s: float
    outcome: LockOutcome | None = None


class MqttLock:
    def __init__(self, broker: Broker, settings: LockSettings) -> None:
        self.contract = contract(settings)
        self._broker = broker
        self._confirm_s = settings.confirm_s if self.contract.replies else 0.0
        self._pending: deque[_Pending] = deque()
        self._newest: _Pending | None = None
        self._online: dict[str, bool] = {}
        self._retained_command = False
        broker.subscribe(self.contract.command_topic, self._on_command)
        for topic, reply in self.contract.replies.items():
            broker.subscribe(topic, partial(self._on_reply, reply))
        for availability in self.contract.availability:
            broker.subscribe(availability.topic, partial(self._on_availability, availability))

    @property
    def online(self) -> bool | None:
        """None: the lock has said nothing either way."""
        states = self._online.copy().values()
        return all(states) if states else None

    def unlock(self, attempt: str, deadline_s: float) -> LockOutcome:
        if time.monotonic() >= deadline_s:
            return LockOutcome.EXPIRED
        command = self._prepare(attempt, deadline_s)
        # A broker may keep a command for a lock that is away, and deliver it when the lock returns.
        if command is None or self.online is False:
            return LockOutcome.UNREACHABLE
        self._newest = pending = _Pending(attempt, time.monotonic() + self._confirm_s)
        if time.monotonic() >= deadline_s:
            return LockOutcome.EXPIRED
        if not self._broker.send(self.contract.command_topic, command):
            return LockOutcome.UNREACHABLE
        self._pending.append(pending)
        if not self._broker.round_trip(time.monotonic() + DELIVERY_S):
            self._broker.abort()
        return LockOutcome.SENT

    def outcomes(self) -> list[tuple[str, LockOutcome]]:
        settled = []
        while self._pending and (self._pending[0].outcome or time.monotonic() >= self._pending[0].until_s):
            pending = self._pending.popleft()
            settled.append((pending.attempt, pending.outcome or LockOutcome.UNCONFIRMED))
        return settled

    def alarms(self) -> set[str]:
        conditions = {"lock-offline": self.online is False, "retained-lock-command": self._retained_command}
        return {alarm for alarm, holds in conditions.items() if holds}

    def _prepare(self, attempt: str, deadline_s: float) -> bytes | None:
        """The command, once a round trip has shown that the way is clear."""
        return self.contract.command(attempt) if self._broker.round_trip(deadline_s) else None

    def _on_reply(self, reply: Reply, message: Message) -> None:
        pending = self._newest
        if pending and not pending.outcome and not message.retained and time.monotonic() < pending.until_s:
            pending.outcome = reply(pending.attempt, message.payload)

    def _on_availability(self, availability: Availability, message: Message) -> None:
        state = value_at(message.payload, availability.field)
        if state in (availability.online, availability.offline):
            self._online[availability.topic] = state == availability.online

    def _on_command(self, message: Message) -> None:
        if not message.payload:  # how a retained message is deleted
            self._retained_command = False
        elif message.retained and not self._retained_command:
            self._retained_command = True
            log.error("The lock may obey the command retained on %s whenever it reconnects.", message.topic)


class SignedLock(MqttLock):
    """Doorward's own controller, for which fetching a nonce is the round trip."""

    def __init__(self, broker: Broker, settings: DoorwardLock, key: Ed25519PrivateKey) -> None:
        super().__init__(broker, settings)
        self._name = settings.name
        self._key = key
        self._awaited: tuple[str, queue.Queue[str]] = ("", queue.Queue(1))
        broker.subscribe(f"{controller_root(settings.name)}/nonce", self._on_nonce)

    def _prepare(self, attempt: str, deadline_s: float) -> bytes | None:
        _, nonces = self._awaited = attempt, queue.Queue[str](1)
        if not self._broker.send(f"{controller_root(self._name)}/challenge", self.contract.command(attempt)):
            return None
        try:
            nonce = nonces.get(timeout=max(deadline_s - time.monotonic(), 0.0))
        except queue.Empty:
            return None
        return Unlock(lock=self._name, attempt=attempt, nonce=nonce).sign(self._key)

    def _on_nonce(self, message: Message) -> None:
        attempt, nonces = self._awaited
        nonce = value_at(message.payload, "nonce")
        if nonce and nonce.isascii() and value_at(message.payload, "attempt") == attempt:
            with suppress(queue.Full):
                nonces.put_nowait(nonce)


def connect_lock(broker: Broker, settings: LockSettings, key: Ed25519PrivateKey) -> MqttLock:
    return (
        SignedLock(broker, settings, key)
        if isinstance(settings, DoorwardLock)
        else MqttLock(broker, settings)
    )
