"""One Home Assistant device for the door, by MQTT discovery. See docs/dashboards.md."""

import hashlib
import json
import threading
from collections.abc import Mapping
from importlib.metadata import version

from doorward.formats.roster import Member
from doorward.link.broker import Broker, Message
from doorward.link.messages import Verdict
from doorward.link.topics import door_root
from doorward.settings.door import HomeAssistantSettings

# Below a door's root. They alone may carry a name, so they are never retained, and only this role reads them.
ACCESS_TOPIC = "home-assistant/access"
PERSON_TOPIC = "home-assistant/person"


def discovery_topic(door: str, settings: HomeAssistantSettings) -> str:
    return f"{settings.prefix}/device/{_device_id(door)}/config"


def birth_topic(settings: HomeAssistantSettings) -> str:
    return f"{settings.prefix}/status"


def discovery(door: str) -> dict[str, object]:
    root, device = door_root(door), _device_id(door)

    def reading(topic: str, expression: str) -> dict[str, str]:
        return {"state_topic": f"{root}/{topic}", "value_template": f"{{{{ {expression} }}}}"}

    def diagnostic(topic: str, expression: str) -> dict[str, str]:
        return reading(topic, expression) | {"entity_category": "diagnostic"}

    components: dict[str, dict[str, object]] = {
        "access": {
            "platform": "event",
            "state_topic": f"{root}/{ACCESS_TOPIC}",
            "event_types": ["granted", "refused"],
            "icon": "mdi:face-recognition",
        },
        "last_person": {
            "platform": "sensor",
            **reading(PERSON_TOPIC, "value_json.name"),
            "icon": "mdi:account",
        },
        "activity": {"platform": "sensor", **reading("state", "value_json.state"), "icon": "mdi:door"},
        "inhibit": {
            "platform": "switch",
            **reading("state", "'ON' if value_json.state == 'inhibited' else 'OFF'"),
            "command_topic": f"{root}/inhibit/set",
            "icon": "mdi:door-closed-lock",
        },
        "trigger": {"platform": "button", "command_topic": f"{root}/trigger", "payload_press": "{}"},
        "health": {
            "platform": "binary_sensor",
            **diagnostic("health", "'OFF' if value_json.ok else 'ON'"),
            "device_class": "problem",
            "json_attributes_topic": f"{root}/health",
            "json_attributes_template": "{{ {'alarms': value_json.alarms} | to_json }}",
        },
        "disk_free": {
            "platform": "sensor",
            **diagnostic("health", "value_json.disk_free_mb"),
            "device_class": "data_size",
            "unit_of_measurement": "MiB",
        },
        "release": {
            "platform": "sensor",
            **diagnostic("release", "'roster %d, model %d' % (value_json.roster, value_json.model)"),
            "json_attributes_topic": f"{root}/release",
            "icon": "mdi:package-variant-closed",
        },
    }
    return {
        "device": {
            "identifiers": [device],
            "name": door,
            "model": "Doorward",
            "sw_version": version("doorward"),
        },
        "origin": {"name": "Doorward", "sw_version": version("doorward")},
        "availability_topic": f"{root}/status",
        "components": {
            key: component | {"name": key.replace("_", " ").capitalize(), "unique_id": f"{device}-{key}"}
            for key, component in components.items()
        },
    }


class HomeAssistant:
    def __init__(self, broker: Broker, door: str, settings: HomeAssistantSettings) -> None:
        self._broker = broker
        self._names = settings.names
        self._last_person: str | None = None
        self._shown: object = None
        self._reborn = threading.Event()
        self._announcement = discovery_topic(door, settings), json.dumps(discovery(door)).encode()
        broker.subscribe(birth_topic(settings), self._on_birth)
        broker.retain(*self._announcement)

    def decided(self, verdict: Verdict, members: Mapping[str, Member]) -> None:
        event = {
            "event_type": "granted" if verdict.granted else "refused",
            **verdict.model_dump(mode="json", include={"attempt", "reason", "person"}),
            "name": self._name(verdict.person, members),
        }
        self._send(ACCESS_TOPIC, event)
        if verdict.granted:
            self._last_person = verdict.person

    def tend(self, members: Mapping[str, Member]) -> None:
        if self._reborn.is_set():
            self._reborn.clear()
            self._broker.retain(*self._announcement)
            self._shown = None
        # Looked up afresh, so that someone who is forgotten also leaves Home Assistant's screen.
        name = self._name(self._last_person, members)
        if (shown := (name, self._broker.connections)) != self._shown:
            self._shown = shown
            self._send(PERSON_TOPIC, {"name": name})

    def _name(self, person: str | None, members: Mapping[str, Member]) -> str | None:
        if person is None or person not in members:
            return None
        return members[person].name if self._names else person

    def _send(self, topic: str, content: Mapping[str, object]) -> None:
        self._broker.send(f"{self._broker.root}/{topic}", json.dumps(content).encode())

    def _on_birth(self, message: Message) -> None:
        if message.payload == b"online":
            self._reborn.set()


def _device_id(door: str) -> str:
    """Discovery allows only ASCII letters, digits, `_` and `-`, and a door's name may be in any script."""
    return f"doorward-{hashlib.sha256(door.encode()).hexdigest()[:16]}"
