import json
import time
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from doorward.formats.signing import encode_public_key
from doorward.link import controller
from doorward.link.controller import Controller, Nonces, Unlock
from doorward.link.gpio import Relay
from doorward.link.locks import SignedLock
from doorward.settings.door import ControllerSettings
from doorward.settings.locks import DoorwardLock
from tests.broker_fixtures import PATIENCE_S, wait_until

ROOT, ATTEMPT, SECOND_NS = "doorward-lock/v1/gate", "0123456789abcdef", 10**9
KEY = Ed25519PrivateKey.generate()


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "door.pub").write_text(encode_public_key(KEY.public_key()))
    (tmp_path / "lock.toml").write_text('name = "gate"\ndoor_keys = ["door.pub"]\npin = 17\nopen_s = 0.1\n')
    return ControllerSettings.read(tmp_path / "lock.toml")


@pytest.fixture
def pulses(connect, settings, monkeypatch):
    monkeypatch.setattr(controller, "NONCE_LIFE_S", PATIENCE_S)
    pulses = []
    connect(lambda link: Controller(link, settings, lambda: pulses.append("pulse")), ROOT)
    return pulses


def test_a_nonce_is_good_once_for_a_second_and_only_where_it_was_made():
    nonces = Nonces()
    older, newer, late = (nonces.issue(time_ns) for time_ns in (5, 6, 7))
    assert not Nonces().spend(newer, 7)  # after a restart
    assert nonces.spend(newer, SECOND_NS)
    assert not nonces.spend(newer, SECOND_NS)
    assert not nonces.spend(older, SECOND_NS)
    assert not nonces.spend(late, SECOND_NS + 8)
    assert not nonces.spend(f"{SECOND_NS}{late[1:]}", SECOND_NS + 8)


@given(st.text())
def test_no_text_is_a_nonce(text):
    assert not Nonces().spend(text, 0)


def test_it_opens_for_the_door_and_not_for_a_copy_of_its_message(client, connect, pulses):
    gate = DoorwardLock(kind="doorward", name="gate", confirm_s=PATIENCE_S)
    _, lock = connect(lambda link: SignedLock(link, gate, KEY))
    assert lock.unlock(ATTEMPT, time.monotonic() + PATIENCE_S) == "sent"
    assert wait_until(lock.outcomes) == [(ATTEMPT, "confirmed")]

    client.publish(f"{ROOT}/unlock", client.next(f"{ROOT}/unlock"))
    assert [client.next_json(f"{ROOT}/result")["opened"] for _ in range(2)] == [True, False]
    assert pulses == ["pulse"]


def test_it_ignores_other_keys_other_locks_and_junk(client, pulses):
    for junk in (b"", b"\xff", b"{}", ATTEMPT * 2):
        client.publish(f"{ROOT}/challenge", junk)
    client.publish(f"{ROOT}/challenge", ATTEMPT)
    good = Unlock(lock="gate", attempt=ATTEMPT, nonce=client.next_json(f"{ROOT}/nonce")["nonce"])
    for payload in (
        good.sign(Ed25519PrivateKey.generate()),
        good.changed(lock="shed").sign(KEY),
        good.changed(lock="shed").sign(KEY).replace(b"shed", b"gate"),
        good.model_dump_json(),
        b"UNLOCK",
        bytes(2**20),
        good.changed(attempt="last").sign(KEY),
    ):
        client.publish(f"{ROOT}/unlock", payload)
    assert json.loads(client.next(f"{ROOT}/result")) == {"attempt": "last", "opened": True}
    assert (pulses, len(client.payloads(f"{ROOT}/nonce"))) == (["pulse"], 1)


def test_the_door_signs_nothing_when_no_controller_answers(client, connect):
    _, lock = connect(lambda link: SignedLock(link, DoorwardLock(kind="doorward", name="gate"), KEY))
    assert lock.unlock(ATTEMPT, time.monotonic() + 0.5) == "unreachable"
    assert client.payloads(f"{ROOT}/unlock") == []


@pytest.mark.parametrize("active_high", [True, False])
def test_the_relay_rests_pulses_once_and_rests_again(pins, settings, active_high):
    with closing(Relay(settings.model_copy(update={"active_high": active_high}))) as relay:
        pin, rest = pins.pin(17), not active_high
        assert pin.state == rest
        pin.clear_states()
        relay.pulse()
        wait_until(lambda: len(pin.states) == 3)
        assert [change.state for change in pin.states] == [rest, active_high, rest]
        assert pin.states[2].timestamp >= 0.09
