"""The connection to the MQTT broker.

It speaks MQTT 3.1.1 with a clean session and sends at QoS 0 only. paho and the broker both keep
messages of a higher QoS and deliver them after an outage, which an unlock must never be.
"""

import hmac
import logging
import secrets
import socket
import ssl
import struct
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from doorward.errors import DoorwardError
from doorward.settings.door import BrokerSettings

MAX_PAYLOAD_BYTES = 16_384
KEEPALIVE_S = 10

log = logging.getLogger(__name__)
_paho_log = logging.getLogger("paho")
# paho 2.2 logs this as an error at every retry, and at its own goodbye.
_paho_log.addFilter(lambda record: not record.getMessage().startswith("Client is not connected"))


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    retained: bool  # old news, which the broker kept


class Broker:
    """Subscribe, then `start`. Handlers run on the network thread, so they only parse and note."""

    def __init__(
        self,
        settings: BrokerSettings,
        root: str,
        *,
        announce: bool = True,
        max_bytes: int = MAX_PAYLOAD_BYTES,
    ) -> None:
        """`announce=False` is for a tool that runs beside the daemon, and must not pose as it."""
        self.root = root
        self.fault: str | None = None
        self.connections = 0  # how many there have been
        self._settings = settings
        self._handlers: defaultdict[str, list[Callable[[Message], None]]] = defaultdict(list)
        self._max_bytes = max_bytes
        self._subscribing = threading.Lock()
        self._accepted = False
        self._first_subscription: tuple[int | None, list[str]] = (None, [])
        self._retained: dict[str, bytes] = {}
        self._retaining = threading.Lock()
        self._ready = threading.Event()
        self._awaited: dict[bytes, threading.Event] = {}
        self._status = f"{root}/status" if announce else None
        # With a fixed id, the broker drops a dead connection at once, and sends its will before our news.
        # ACLs do not cover ids, so it ends in something that no other account can know and take over.
        ending = hmac.digest((settings.password or "").encode(), b"client id", "sha256").hex()[:16]
        self._client = mqtt_client(
            settings, f"{root.replace('/', '-')}-{ending if announce else secrets.token_hex(8)}"
        )
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._client.on_disconnect = self._on_disconnect
        self._client.on_connect_fail = self._on_connect_fail
        self._client.on_message = self._on_message
        if self._status:
            self._client.will_set(self._status, b"offline", qos=1, retain=True)
        self.subscribe(f"{root}/ping", self._on_ping)

    def subscribe(self, topic: str, handler: Callable[[Message], None]) -> None:
        self._handlers[topic].append(handler)

    def follow(self, topic: str, handler: Callable[[Message], None]) -> None:
        """Subscribe at any time, in place of other handlers. The broker repeats what it retains there."""
        with self._subscribing:
            self._handlers[topic] = [handler]
            if self._accepted:
                self._client.subscribe(topic)

    def unfollow(self, topic: str) -> None:
        with self._subscribing:
            self._handlers.pop(topic, None)
            if self._accepted:
                self._client.unsubscribe(topic)

    def start(self) -> None:
        self._client.connect_async(*self._settings.address, keepalive=KEEPALIVE_S)
        self._client.loop_start()

    def tend(self) -> None:
        """Start the network thread again if an error has ended it."""
        if self._client.loop_start() == MQTTErrorCode.MQTT_ERR_SUCCESS:
            log.warning("The MQTT thread had ended, and was started again.")
            self.abort()

    def close(self) -> None:
        if self._status and self._ready.is_set():
            # The will is sent only when a connection breaks.
            self._client.publish(self._status, b"offline", retain=True)
            self.round_trip(time.monotonic() + 1)
        self._client.disconnect()

    def wait_until_connected(self, timeout_s: float) -> None:
        if not self._ready.wait(timeout_s):
            raise DoorwardError(self.fault or self._unreachable())

    def send(self, topic: str, payload: bytes, *, retain: bool = False) -> bool:
        """Hand over a message if there is a connection. It is never kept for a later one."""
        return (
            self._ready.is_set()
            and self._client.publish(topic, payload, retain=retain).rc == MQTTErrorCode.MQTT_ERR_SUCCESS
        )

    def retain(self, topic: str, payload: bytes) -> None:
        """Publish now and on each new connection, since a broker may forget when it restarts."""
        with self._retaining:
            self._retained[topic] = payload
            if self._ready.is_set():
                self._client.publish(topic, payload, retain=True)

    def round_trip(self, deadline_s: float) -> bool:
        """Whether the broker, and so all that was sent before, gets a fresh message back to us in time."""
        token = secrets.token_hex(8).encode()
        returned = self._awaited[token] = threading.Event()
        try:
            return self.send(f"{self.root}/ping", token) and returned.wait(deadline_s - time.monotonic())
        finally:
            del self._awaited[token]

    def abort(self) -> None:
        """Reset the connection, so that the kernel forgets what it has not delivered and stops retrying."""
        if isinstance(connection := self._client.socket(), socket.socket):
            self._ready.clear()
            with suppress(OSError):
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                # paho then reads an end of file, closes and reconnects. TLS's own method would unwrap it.
                socket.socket.shutdown(connection, socket.SHUT_RD)

    def _on_ping(self, message: Message) -> None:
        if returned := self._awaited.get(message.payload):
            returned.set()

    def _on_connect(
        self, client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object
    ) -> None:
        if reason.is_failure:
            self._complain(f"The broker refused us ({reason}). Check broker.username and its password.")
            return
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._subscribing:
            self._accepted, topics = True, list(self._handlers)
            self._first_subscription = client.subscribe([(topic, 0) for topic in topics])[1], topics

    def _on_subscribe(
        self, client: Client, _data: object, number: int, reasons: list[ReasonCode], _more: object
    ) -> None:
        first, topics = self._first_subscription
        if number != first:
            return
        self._first_subscription = (None, [])  # The numbers wrap around.
        for topic, reason in zip(topics, reasons, strict=False):
            if reason.is_failure:
                log.error("The broker does not let us read %s. Add it to this account's ACL.", topic)
        with self._retaining:
            self.connections += 1
            self._ready.set()
            self.fault = None
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
        if self._status:
            client.publish(self._status, b"online", retain=True)
        log.info("Connected to the broker.")

    def _on_disconnect(
        self, _client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object
    ) -> None:
        self._ready.clear()
        self._accepted = False
        if reason.is_failure and self.fault is None:
            self._complain(self._unreachable())

    def _on_connect_fail(self, _client: Client, _data: object) -> None:
        self._complain(self._unreachable())

    def _on_message(self, _client: Client, _data: object, received: MQTTMessage) -> None:
        if len(received.payload) <= self._max_bytes:
            for handler in self._handlers.get(received.topic, ()):
                handler(Message(received.topic, bytes(received.payload), bool(received.retain)))

    def _unreachable(self) -> str:
        host, port = self._settings.address
        fault = f"Cannot reach the broker at {host}:{port}. Check its address, and that it is running."
        cure = " Its certificate must be for that name, and signed by broker.ca or broker.ca_file."
        return fault + cure if self._settings.tls else fault

    def _complain(self, fault: str) -> None:
        # Once only: a line for each retry would wear out an SD card.
        if fault != self.fault:
            log.error("%s", fault)
        self.fault = fault


def mqtt_client(settings: BrokerSettings, name: str) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id=name, clean_session=True)
    client.reconnect_delay_set(1, 4)
    client.suppress_exceptions = True
    client.enable_logger(_paho_log)
    if settings.username:
        client.username_pw_set(settings.username, settings.password)
    if settings.tls:
        try:
            client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file, cadata=settings.ca))
        except (OSError, TypeError) as error:
            source = f"broker.ca_file: cannot use {settings.ca_file}" if settings.ca_file else "broker.ca"
            raise DoorwardError(f"{source} ({error}). Give the CA's certificate, as PEM.") from error
    return client
