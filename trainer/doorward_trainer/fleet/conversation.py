"""One command to one door: fetch its nonce, sign, and read its encrypted replies."""

import queue
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from doorward.errors import DoorwardError
from doorward.formats.encryption import decrypt_with
from doorward.formats.protocol import Command, DoorKeys, Reply, ReplyKind
from doorward.link.broker import Broker, Message
from doorward.link.topics import door_root
from doorward_trainer.fleet.rollout import printable
from doorward_trainer.site.state import random_id

NONCE_WITHIN_S = 10.0
MAX_BODY_BYTES = 200 * 2**20
_REQUEST_BYTES = 16
_MAX_WAITING = 2000


class DoorLine:
    """Threads may share one."""

    def __init__(self, broker: Broker, name: str) -> None:
        self._broker = broker
        self._name = name
        self._root = door_root(name)
        self._inboxes: dict[tuple[str, bytes], queue.Queue[bytes]] = {}
        # A door takes nonces only in the order in which it gave them.
        self._asking = threading.Lock()
        for topic in ("nonce", "reply"):
            broker.follow(f"{self._root}/{topic}", self._on_message)

    def ask(
        self, site_key: Ed25519PrivateKey, door: DoorKeys, fields: Mapping[str, object], patience_s: float
    ) -> Iterator[tuple[ReplyKind, bytes]]:
        """Yield each note and item, and last what the door answers when it is done."""
        request, reply_key = random_id(), X25519PrivateKey.generate()
        addresses = [(f"{self._root}/{topic}", request.encode()) for topic in ("nonce", "reply")]
        nonces, replies = (self._inboxes.setdefault(each, queue.Queue(_MAX_WAITING)) for each in addresses)
        public = reply_key.public_key().public_bytes_raw()
        command = Command.checked(request=request, nonce="", reply_key=public, **fields)
        try:
            with self._asking:
                self._broker.send(f"{self._root}/challenge", request.encode())
                silent = f"The door {self._name} does not answer, and did nothing. See `doorward door list`."
                nonce = _next(nonces, NONCE_WITHIN_S, silent).decode(errors="replace")
                self._broker.send(f"{self._root}/command", command.changed(nonce=nonce).sign(site_key))
            yield from self._assemble(self._replies(replies, request, reply_key, door, patience_s))
        finally:
            for address in addresses:
                del self._inboxes[address]

    def _replies(
        self,
        inbox: "queue.Queue[bytes]",
        request: str,
        key: X25519PrivateKey,
        door: DoorKeys,
        patience_s: float,
    ) -> Iterator[Reply]:
        silent = (
            f"The door {self._name} stopped answering, and may or may not have obeyed. "
            "If it has missed a change of the site's key, run `doorward push`."
        )
        number = 0
        while True:
            encrypted = _next(inbox, patience_s, silent)
            try:
                reply = Reply.verify(decrypt_with(key, encrypted, "reply"), door.verifying_key, "A reply")
            except DoorwardError:
                continue
            if reply.request != request or reply.number < number:
                continue
            if reply.number > number:
                raise DoorwardError(f"Part of the answer of {self._name} was lost on the way. Try again.")
            number += 1
            yield reply

    def _assemble(self, replies: Iterator[Reply]) -> Iterator[tuple[ReplyKind, bytes]]:
        body = bytearray()
        for reply in replies:
            body += reply.body
            if len(body) > MAX_BODY_BYTES:
                raise DoorwardError(
                    f"The answer of {self._name} is over {MAX_BODY_BYTES >> 20} MB, the limit."
                )
            if reply.kind == "refused":
                raise DoorwardError(f"{self._name}: {printable(body.decode(errors='replace'))}")
            if reply.kind != "part":
                yield reply.kind, bytes(body)
                body.clear()
            if reply.kind == "done":
                return

    def _on_message(self, message: Message) -> None:
        if inbox := self._inboxes.get((message.topic, message.payload[:_REQUEST_BYTES])):
            with suppress(queue.Full):
                inbox.put_nowait(message.payload[_REQUEST_BYTES:])


def _next(inbox: "queue.Queue[bytes]", patience_s: float, silent: str) -> bytes:
    try:
        return inbox.get(timeout=patience_s)
    except queue.Empty as error:
        raise DoorwardError(silent) from error
