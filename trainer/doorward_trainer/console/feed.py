"""The doors' public news, read from the broker and checked against its models."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import model_validator

from doorward.errors import DoorwardError
from doorward.link.broker import KEEPALIVE_S, MAX_PAYLOAD_BYTES, mqtt_client
from doorward.link.messages import CHANNELS, News
from doorward.link.topics import door_root
from doorward.settings.door import BrokerSettings
from doorward.settings.file import Section


class LoginFile(Section):
    """Any file with a [broker] table, such as a door.toml."""

    broker: BrokerSettings

    @model_validator(mode="before")
    @classmethod
    def _only_the_broker(cls, table: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in table.items() if name == "broker"}


@dataclass(frozen=True)
class Heard:
    at: datetime
    door: str
    topic: str  # below the door's root
    news: News | str
    retained: bool


class Feed:
    """Both handlers run on the network thread. `on_fault` gets each new fault, and None once connected."""

    def __init__(
        self,
        settings: BrokerSettings,
        on_news: Callable[[Heard], None],
        on_fault: Callable[[str | None], None],
        doors: Sequence[str] = (),
    ) -> None:
        self._on_news, self._on_fault = on_news, on_fault
        self._address = settings.address
        self._topics = [f"{door_root(door)}/{topic}" for door in doors or ["+"] for topic in CHANNELS]
        self._fault: str | None = "The broker has not answered yet."
        self._answered = threading.Event()
        self._client = client = mqtt_client(settings, f"doorward-feed-{secrets.token_hex(8)}")
        client.on_connect = self._on_connect
        client.on_subscribe = lambda *_: self._report(None)
        client.on_connect_fail = lambda *_: self._unreachable()
        client.on_disconnect = lambda *_: (
            None if self._fault and self._answered.is_set() else self._unreachable()
        )
        client.on_message = self._on_message
        client.connect_async(*self._address, keepalive=KEEPALIVE_S)
        client.loop_start()

    def close(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()

    def wait_until_connected(self) -> None:
        self._answered.wait(KEEPALIVE_S)
        if self._fault:
            raise DoorwardError(self._fault)

    def request(self, door: str, topic: str, payload: bytes) -> None:
        """Sent now or never."""
        if self._fault or self._client.publish(f"{door_root(door)}/{topic}", payload).rc:
            raise DoorwardError(self._fault or "The broker did not take the request. Try again.")

    def _on_connect(
        self, client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object
    ) -> None:
        if reason.is_failure:
            self._report(f"The broker refused the login ({reason}). Check the account's name and password.")
        else:
            client.subscribe([(topic, 0) for topic in self._topics])

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        door, _, topic = message.topic.removeprefix(door_root("")).partition("/")
        channel = CHANNELS.get(topic)
        if not door or not channel or len(message.payload) > MAX_PAYLOAD_BYTES:
            return
        try:
            news = channel.read(bytes(message.payload))
        except ValueError:
            return
        # No door retains an event, so one that is retained is somebody's leftover.
        if channel.retained or not message.retain:
            self._on_news(Heard(datetime.now(UTC), door, topic, news, bool(message.retain)))

    def _unreachable(self) -> None:
        host, port = self._address
        self._report(f"Cannot reach the broker at {host}:{port}. Check that it runs, and its certificate.")

    def _report(self, fault: str | None) -> None:
        if fault != self._fault:
            self._fault = fault
            self._on_fault(fault)
        self._answered.set()
