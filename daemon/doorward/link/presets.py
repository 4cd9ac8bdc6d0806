"""Each lock maker's MQTT contract, as data. docs/locks.md says what the device must be set to."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import assert_never

from doorward.door.ports import LockOutcome
from doorward.link.payloads import value_at
from doorward.settings import locks

CONFIRMED, FAILED = LockOutcome.CONFIRMED, LockOutcome.FAILED

# Given the attempt that awaits an answer and a payload: what it shows, if anything.
Reply = Callable[[str, bytes], LockOutcome | None]


@dataclass(frozen=True)
class Availability:
    topic: str
    online: str = "online"
    offline: str = "offline"
    field: str = ""


@dataclass(frozen=True)
class Contract:
    command_topic: str
    command: Callable[[str], bytes]  # given the attempt
    replies: Mapping[str, Reply]  # by topic
    availability: tuple[Availability, ...]


def controller_root(name: str) -> str:
    return f"doorward-lock/v1/{name}"


def contract(lock: locks.LockSettings) -> Contract:
    match lock:
        case locks.Zigbee2MqttLock():
            return _zigbee2mqtt(lock)
        case locks.NukiLock():
            return _nuki(lock)
        case locks.ShellyLock():
            return _shelly(lock)
        case locks.TasmotaLock():
            return _tasmota(lock)
        case locks.EsphomeLock():
            return _esphome(lock)
        case locks.CustomLock():
            return _custom(lock)
        case locks.DoorwardLock():
            return _doorward(lock)
    assert_never(lock)


def _states(outcomes: Mapping[str, LockOutcome], field: str = "") -> Reply:
    return lambda _attempt, payload: outcomes.get(value_at(payload, field) or "")


def _zigbee2mqtt(lock: locks.Zigbee2MqttLock) -> Contract:
    device = f"{lock.base_topic}/{lock.name}"
    return Contract(
        f"{device}/set",
        lambda _: b'{"state":"UNLOCK"}',
        # Not `state`, which Zigbee2MQTT may assume. A stale "locked" can come first, and is no failure.
        {device: _states({"unlocked": CONFIRMED}, "lock_state")},
        (
            Availability(f"{lock.base_topic}/bridge/state", field="state"),
            Availability(f"{device}/availability", field="state"),
        ),
    )


def _nuki(lock: locks.NukiLock) -> Contract:
    device = f"nuki/{lock.id.upper()}"
    action, opened = (b"3", "5") if lock.unlatch else (b"1", "3")
    motor_blocked = "254"
    return Contract(
        f"{device}/lockAction",
        lambda _: action,
        {
            f"{device}/state": _states({opened: CONFIRMED, motor_blocked: FAILED}),
            f"{device}/commandResponse": _states({str(code): FAILED for code in range(1, 256)}),
        },
        (Availability(f"{device}/connected", "true", "false"),),
    )


def _shelly(lock: locks.ShellyLock) -> Contract:
    source = f"{lock.prefix}/doorward"
    switch = {"id": lock.channel, "on": not lock.inverted, "toggle_after": lock.open_s}

    def request_id(attempt: str) -> int:
        return zlib.crc32(attempt.encode()) >> 1  # small enough for a signed 32-bit number

    def command(attempt: str) -> bytes:
        frame = {"id": request_id(attempt), "src": source, "method": "Switch.Set", "params": switch}
        return json.dumps(frame).encode()

    def reply(attempt: str, payload: bytes) -> LockOutcome | None:
        if value_at(payload, "id") != str(request_id(attempt)):
            return None
        # `was_on` is the state before the call, so either value means that the switch obeyed.
        return FAILED if value_at(payload, "result.was_on") is None else CONFIRMED

    online = Availability(f"{lock.prefix}/online", "true", "false")
    return Contract(f"{lock.prefix}/rpc", command, {f"{source}/rpc": reply}, (online,))


def _tasmota(lock: locks.TasmotaLock) -> Contract:
    def topic(prefix: str, name: str) -> str:
        stem = lock.full_topic.replace("%prefix%", prefix).replace("%topic%", lock.topic)
        return f"{stem.rstrip('/')}/{name}"

    opened = "OFF" if lock.inverted else "ON"
    # A device with one relay leaves out the number, unless SetOption26 is on.
    names = [f"POWER{lock.relay}", *(["POWER"] if lock.relay == 1 else [])]
    replies = {topic("stat", name): _states({opened: CONFIRMED}) for name in names}
    replies[topic("stat", "RESULT")] = _states({"Unknown": FAILED, "Error": FAILED}, "Command")
    return Contract(
        # The command carries its own timer, so no forgotten PulseTime can leave the door open.
        topic("cmnd", f"TimedPower{lock.relay}"),
        lambda _: f"{round(lock.open_s * 20) * 50},{int(not lock.inverted)}".encode(),
        replies,
        (Availability(topic("tele", "LWT"), "Online", "Offline"),),
    )


def _esphome(lock: locks.EsphomeLock) -> Contract:
    device = f"{lock.prefix}/lock/{lock.id}"
    return Contract(
        f"{device}/command",
        lambda _: b"OPEN" if lock.unlatch else b"UNLOCK",
        {f"{device}/state": _states({"UNLOCKED": CONFIRMED, "JAMMED": FAILED})},
        (Availability(f"{lock.prefix}/status"),),
    )


def _custom(lock: locks.CustomLock) -> Contract:
    states = _states({lock.failed_state: FAILED, lock.open_state: CONFIRMED}, lock.state_field)
    return Contract(
        lock.command_topic,
        lambda _: lock.payload.encode(),
        {lock.state_topic: states} if lock.state_topic else {},
        (Availability(lock.availability_topic, lock.online, lock.offline),)
        if lock.availability_topic
        else (),
    )


def _doorward(lock: locks.DoorwardLock) -> Contract:
    """The command here is the request for a nonce, which `link.locks.SignedLock` turns into an unlock."""
    root = controller_root(lock.name)
    opened = _states({"true": CONFIRMED, "false": FAILED}, "opened")

    def reply(attempt: str, payload: bytes) -> LockOutcome | None:
        return opened(attempt, payload) if value_at(payload, "attempt") == attempt else None

    return Contract(
        f"{root}/unlock", str.encode, {f"{root}/result": reply}, (Availability(f"{root}/status"),)
    )
