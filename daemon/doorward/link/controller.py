"""Doorward's own lock controller, which opens only for a signed answer to its own fresh nonce."""

import hmac
import json
import logging
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from doorward.errors import DoorwardError
from doorward.formats.signing import SignedDocument
from doorward.link.broker import Broker, Message
from doorward.settings.door import ControllerSettings

NONCE_LIFE_S = 1.0

log = logging.getLogger(__name__)


class Unlock(SignedDocument):
    KIND = "unlock"
    VERSION = 1

    lock: str
    attempt: str
    nonce: str


class Nonces:
    """A nonce carries its own time and seal, so a flood of requests takes no memory and evicts nothing."""

    def __init__(self, life_s: float = NONCE_LIFE_S) -> None:
        self._life_s = life_s
        self._secret = secrets.token_bytes(32)  # A restart ends every earlier nonce.
        self._spent_ns = -1

    def issue(self, now_ns: int) -> str:
        return f"{now_ns}.{hmac.digest(self._secret, b'%d' % now_ns, 'sha256').hex()}"

    def spend(self, nonce: str, now_ns: int) -> bool:
        """True once for a nonce that is ours, fresh, and newer than the last one spent."""
        if not re.fullmatch(r"[0-9]{1,20}\.[0-9a-f]{64}", nonce):
            return False
        issued_ns = int(nonce.partition(".")[0])
        is_fresh = self._spent_ns < issued_ns and now_ns - issued_ns <= self._life_s * 1e9
        if not (is_fresh and hmac.compare_digest(nonce, self.issue(issued_ns))):
            return False
        self._spent_ns = issued_ns
        return True


class Controller:
    """Everything happens as a message arrives, so nothing waits between the check and the relay."""

    def __init__(self, broker: Broker, settings: ControllerSettings, pulse: Callable[[], None]) -> None:
        self._broker = broker
        self._settings = settings
        self._pulse = pulse
        self._nonces = Nonces()
        broker.subscribe(f"{broker.root}/challenge", self._on_challenge)
        broker.subscribe(f"{broker.root}/unlock", self._on_unlock)

    def _on_challenge(self, message: Message) -> None:
        if not message.retained and re.fullmatch(rb"[0-9a-f]{16}", message.payload):
            self._send(
                "nonce", attempt=message.payload.decode(), nonce=self._nonces.issue(time.monotonic_ns())
            )

    def _on_unlock(self, message: Message) -> None:
        unlock = self._verified(message.payload)
        if unlock is None or unlock.lock != self._settings.name:
            return
        opened = self._nonces.spend(unlock.nonce, time.monotonic_ns())
        if opened:
            self._pulse()
            log.info("Opened for attempt %s.", unlock.attempt)
        self._send("result", attempt=unlock.attempt, opened=opened)

    def _verified(self, payload: bytes) -> Unlock | None:
        with suppress(DoorwardError):
            return Unlock.verify(payload, self._settings.door_keys, "An unlock")
        return None

    def _send(self, name: str, **content: object) -> None:
        self._broker.send(f"{self._broker.root}/{name}", json.dumps(content).encode())
