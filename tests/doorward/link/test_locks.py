import time

import pytest
from pydantic import TypeAdapter

from doorward.link.locks import MqttLock
from doorward.link.presets import contract
from doorward.settings.locks import LockSettings
from tests.broker_fixtures import PATIENCE_S, wait_until
from tests.doorward.link.simulators import Esphome, Nuki, NukiHub, Shelly, Tasmota, Zigbee2Mqtt

ATTEMPT = "0123456789abcdef"
DEVICES = [Zigbee2Mqtt, Nuki, Shelly, Tasmota, Esphome, NukiHub]


def lock_settings(device, **changes):
    return TypeAdapter(LockSettings).validate_python(device.settings | {"confirm_s": PATIENCE_S} | changes)


@pytest.fixture
def lock_for(connect):
    return lambda device, **changes: connect(lambda link: MqttLock(link, lock_settings(device, **changes)))[1]


def unlock(lock):
    return lock.unlock(ATTEMPT, time.monotonic() + PATIENCE_S)


@pytest.mark.parametrize(
    ("device", "changes", "action"),
    [
        (Zigbee2Mqtt, {}, "unlock"),
        (Nuki, {}, "unlock"),
        (Nuki, {"unlatch": True}, "unlatch"),
        (Shelly, {}, ("on", 3)),
        (Shelly, {"inverted": True, "open_s": 7.5}, ("off", 7.5)),
        (Tasmota, {"open_s": 15}, ("on", 15)),
        (Tasmota, {"inverted": True, "open_s": 0.33}, ("off", 0.35)),
        (Esphome, {}, "unlock"),
        (Esphome, {"unlatch": True}, "unlatch"),
        (NukiHub, {}, "unlatch"),
    ],
)
def test_each_preset_opens_its_device_once_and_hears_it(client, lock_for, device, changes, action):
    simulator, lock = device(client), lock_for(device, **changes)
    assert unlock(lock) == "sent"
    assert wait_until(lock.outcomes) == [(ATTEMPT, "confirmed")]
    assert (simulator.actions, simulator.violations, lock.online) == ([action], [], True)
    assert not lock_for(device).alarms()  # as a newcomer, it would have heard a retained command


@pytest.mark.parametrize("device", DEVICES)
def test_a_lock_that_does_not_move_is_not_confirmed_and_is_not_asked_again(client, lock_for, device):
    simulator = device(client)
    simulator.jammed = True
    silent = device is Zigbee2Mqtt
    lock = lock_for(device, confirm_s=0.5) if silent else lock_for(device)
    unlock(lock)
    assert wait_until(lock.outcomes) == [(ATTEMPT, "unconfirmed" if silent else "failed")]
    assert len([payload for payload in client.payloads(device.command_topic) if payload != b"ack"]) == 1


@pytest.mark.parametrize("device", DEVICES)
def test_nothing_is_sent_to_a_lock_that_is_offline(client, lock_for, device):
    simulator = device(client)
    simulator.announce(False)
    lock = lock_for(device)
    assert (unlock(lock), lock.alarms()) == ("unreachable", {"lock-offline"})

    simulator.announce(True)
    assert unlock(lock) == "sent"
    wait_until(lock.outcomes)
    assert len(simulator.actions) == 1


def test_a_state_from_before_the_command_confirms_nothing(client, lock_for):
    client.publish("porch/lock/front_door/state", "UNLOCKED", retain=True)
    client.sync()
    lock = lock_for(Esphome, confirm_s=0.3)
    client.publish("porch/lock/front_door/state", "UNLOCKED")
    client.sync()
    unlock(lock)
    assert wait_until(lock.outcomes) == [(ATTEMPT, "unconfirmed")]


def test_a_grant_past_its_deadline_is_not_sent(client, lock_for):
    simulator, lock = Esphome(client), lock_for(Esphome)
    assert lock.unlock(ATTEMPT, time.monotonic()) == "expired"
    unlock(lock)
    wait_until(lock.outcomes)
    assert simulator.actions == ["unlock"]


def test_a_broker_that_freezes_after_the_round_trip_loses_its_connection(broker, connect, monkeypatch):
    link, lock = connect(lambda link: MqttLock(link, lock_settings(Esphome)))
    prepare = lock._prepare
    monkeypatch.setattr(lock, "_prepare", lambda *given: (prepare(*given), broker.freeze())[0])
    connection = link._client.socket()

    assert unlock(lock) == "sent"

    wait_until(lambda: connection.fileno() == -1, "the reset", timeout_s=8)  # before the keepalive would
    broker.thaw()
    link.wait_until_connected(PATIENCE_S)


def test_tasmota_follows_a_reordered_full_topic():
    made = contract(lock_settings(Tasmota, full_topic="house/%topic%/%prefix%", relay=2))
    assert made.command_topic == "house/strike/cmnd/TimedPower2"
    assert set(made.replies) == {"house/strike/stat/POWER2", "house/strike/stat/RESULT"}
