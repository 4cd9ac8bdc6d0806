"""The real daemon in a process of its own, with a bell to ring and a virtual lock, all over MQTT."""

import json
import queue
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from doorward.capture.replay import drop
from doorward.errors import DoorwardError
from doorward.link.topics import door_root
from doorward.media import Frame, Sound, Words
from doorward.reasons import Reason
from doorward_trainer.demo.broker import LOOPBACK
from doorward_trainer.site.folder import PUBLIC_KEY_FILE, RELEASE_FOLDER

# Only a fault makes anything take this long, even on a busy machine.
PATIENCE_S = 90.0

_NEWS = ("status", "state", "prompt", "decision", "lock")
_VISITS_FOLDER = "visits"
REPLAYED_SENSORS = f'[replay]\nfolder = "{_VISITS_FOLDER}"\nreal_time = false'
WEBCAM_SENSORS = '[camera]\nsource = "usb"'

# Given the prompt, does what the camera and the microphone then pick up.
Visitor = Callable[[Words], Iterable[Frame | Sound]]


@dataclass(frozen=True)
class Visit:
    prompt: Words
    decision: dict[str, Any]  # as the door published it
    opened: bool  # as the lock saw it

    @property
    def was_near_miss(self) -> bool:
        """Face and voice matched, but a digit was misheard or the machine was too busy to open in time."""
        near = (Reason.WRONG_DIGITS, Reason.NOT_LIVE, Reason.TOO_LATE, Reason.GRANTED)
        return not self.opened and self.decision["reason"] in near


class Porch:
    """Get one from `running_door`."""

    def __init__(self, door: str, client: Client, daemon: "subprocess.Popen[bytes]", log: Path) -> None:
        self.unlocks = 0
        self._client, self._daemon, self._log = client, daemon, log
        self._root, self._visits = f"{door_root(door)}/", log.with_name(_VISITS_FOLDER)
        command_topic, self._lock_state_topic = _lock_topics(door)
        self.enrolling = False
        self._events: queue.Queue[MQTTMessage] = queue.Queue()
        client.on_message = lambda _client, _data, message: self._events.put(message)
        client.message_callback_add(command_topic, lambda _client, _data, message: self._obey(message))
        client.subscribe([(command_topic, 1), *((self._root + topic, 1) for topic in _NEWS)])
        self._await("status", lambda payload: payload == b"online")

    def visit(self, visitor: Visitor, claim: str | None = None) -> Visit:
        """Ring, and let a simulated visitor answer."""
        return self.ring(lambda attempt, prompt: drop(self._visits, attempt, visitor(prompt)), claim)

    def ring(self, on_prompt: Callable[[str, Words], object], claim: str | None = None) -> Visit:
        """`on_prompt` gets the attempt's id and the digits, unless the door refuses without asking."""
        unlocks_before = self.unlocks
        self._client.publish(self._root + "trigger", json.dumps({"claim": claim} if claim else {}), qos=1)
        prompt: Words = ()
        event = json.loads(self._await("prompt decision"))
        if "digits" in event:
            prompt = tuple(event["digits"])
            on_prompt(event["attempt"], prompt)
            event = json.loads(self._await("decision"))
        if event["granted"]:
            self._await("lock", lambda payload: json.loads(payload)["outcome"] != "sent")
            self._client.publish(self._lock_state_topic, "LOCKED", qos=1)
        return Visit(prompt, event, self.unlocks > unlocks_before)

    def press(self) -> None:
        """Ring, and leave the answer to `attend`."""
        self._client.publish(self._root + "trigger", qos=1)

    def attend(self, visitor: Visitor, newcomer: Visitor) -> None:
        """Answer the prompts so far, whoever caused them. The `newcomer` answers those of an enrolment."""
        while not self._events.empty():
            event = self._events.get()
            match event.topic.removeprefix(self._root):
                case "state":
                    self.enrolling = json.loads(event.payload)["state"] == "enrolling"
                case "prompt":
                    prompt, speaker = json.loads(event.payload), newcomer if self.enrolling else visitor
                    drop(self._visits, prompt["attempt"], speaker(tuple(prompt["digits"])))

    def close(self) -> None:
        """Stop the daemon. Once its goodbye has arrived, `unlocks` counts all that it ever sent."""
        self._daemon.terminate()
        self._await("status", lambda payload: payload == b"offline")

    def _obey(self, command: MQTTMessage) -> None:
        if command.payload == b"UNLOCK":
            self.unlocks += 1
            self._client.publish(self._lock_state_topic, "UNLOCKED", qos=1)

    def _await(self, topics: str, accept: Callable[[bytes], bool] = lambda _: True) -> bytes:
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            try:
                event = self._events.get(timeout=1)
            except queue.Empty:
                if self._daemon.poll():
                    break
                continue
            if event.topic.removeprefix(self._root) in topics.split() and accept(bytes(event.payload)):
                return bytes(event.payload)
        raise DoorwardError(f"The daemon stopped answering. Its log ends:\n{self._log.read_text()[-2000:]}")


def porch_settings(door: str, sensors: str = REPLAYED_SENSORS) -> str:
    """The policy is the default; the door only publishes more scores."""
    command_topic, state_topic = _lock_topics(door)
    return f"""\
scores = "all"
[lock]
kind = "custom"
command_topic = "{command_topic}"
payload = "UNLOCK"
state_topic = "{state_topic}"
open_state = "UNLOCKED"
[clock]
trust = "always"
[audit]
max_megabytes = 1
[speaker]
enabled = false
{sensors}
"""


def running_door(
    site: Path, broker_port: int, sensors: str = REPLAYED_SENSORS
) -> AbstractContextManager[Porch]:
    """Run a door that follows the site's release folder."""
    settings = site / "demo-door.toml"
    settings.write_text(f"""\
door = "demo"
release = "{RELEASE_FOLDER}"
site_key = "{PUBLIC_KEY_FILE}"
state = "demo-state"
broker = {{ host = "{LOOPBACK}", port = {broker_port} }}
{porch_settings("demo", sensors)}""")
    return running_daemon("demo", settings, broker_port)


@contextmanager
def running_daemon(door: str, settings: Path, broker_port: int) -> Iterator[Porch]:
    log = settings.with_suffix(".log")
    settings.with_name(_VISITS_FOLDER).mkdir(exist_ok=True)
    with ExitStack() as stack:
        client = Client(CallbackAPIVersion.VERSION2)
        client.connect(LOOPBACK, broker_port)
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)
        command = (sys.executable, "-m", "doorward", "run", "--config", str(settings))
        output = stack.enter_context(log.open("wb"))
        daemon = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
        stack.callback(daemon.terminate)
        porch = Porch(door, client, daemon, log)
        yield porch
        porch.close()


def _lock_topics(door: str) -> tuple[str, str]:
    return f"virtual-lock/{door}/set", f"virtual-lock/{door}/state"
