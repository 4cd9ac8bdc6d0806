"""The site's commands: each is signed, answers a fresh nonce of this door, and so works once."""

import itertools
import re
import threading
import time
from collections import deque
from collections.abc import Callable

from doorward.door.identity import Identity, SiteTrust
from doorward.door.ports import Order
from doorward.errors import DoorwardError
from doorward.formats.encryption import CHUNK_BYTES, encrypt_for
from doorward.formats.protocol import Command, Reply, ReplyKind
from doorward.link.broker import Broker, Message
from doorward.link.controller import Nonces

# The longest that the network or the broker can hold a command back and still have it obeyed.
NONCE_LIFE_S = 5.0
_WAITING_ORDERS = 8


class CommandInbox:
    def __init__(self, broker: Broker, door_id: str, identity: Identity, trust: SiteTrust) -> None:
        self._broker = broker
        self._door_id = door_id
        self._identity = identity
        self._trust = trust
        self._nonces = Nonces(NONCE_LIFE_S)
        self._unlocks: deque[Order] = deque(maxlen=_WAITING_ORDERS)
        self._others: deque[Order] = deque(maxlen=_WAITING_ORDERS)
        broker.subscribe(f"{broker.root}/challenge", self._on_challenge)
        broker.subscribe(f"{broker.root}/command", self._on_command)

    def next_unlock(self) -> Order | None:
        return self._unlocks.popleft() if self._unlocks else None

    def next_other(self) -> Order | None:
        return self._others.popleft() if self._others else None

    def _on_challenge(self, message: Message) -> None:
        if not message.retained and re.fullmatch(rb"[0-9a-f]{16}", message.payload):
            nonce = self._nonces.issue(time.monotonic_ns())
            self._broker.send(f"{self._broker.root}/nonce", message.payload + nonce.encode())

    def _on_command(self, message: Message) -> None:
        """What is refused gets no reply and no record: anyone can replay, and a flood must cost nothing."""
        try:
            command = Command.verify(message.payload, self._trust.current, "A command")
        except DoorwardError:
            return
        if command.door == self._door_id and self._nonces.spend(command.nonce, time.monotonic_ns()):
            order = Order(command, time.monotonic(), self._replier(command))
            (self._unlocks if command.action == "unlock" else self._others).append(order)

    def _replier(self, command: Command) -> Callable[[ReplyKind, bytes], None]:
        numbers, sending = itertools.count(), threading.Lock()

        def reply(kind: ReplyKind, body: bytes) -> None:
            with sending:
                for start in range(0, len(body) or 1, CHUNK_BYTES):
                    end = start + CHUNK_BYTES
                    signed = Reply(
                        request=command.request,
                        number=next(numbers),
                        kind="part" if end < len(body) else kind,
                        body=body[start:end],
                    ).sign(self._identity.signing)
                    encrypted = encrypt_for(command.reply_key, signed, "reply")
                    self._broker.send(f"{self._broker.root}/reply", command.request.encode() + encrypted)

        return reply
