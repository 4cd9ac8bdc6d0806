"""Who can and cannot log in, publish and read, asked of a real Mosquitto."""

import json
import socket
import ssl
import tomllib
from contextlib import ExitStack, closing
from unittest.mock import Mock

import pytest

from doorward_trainer.broker.accounts import DOOR_NEWS, Account, Wiring
from doorward_trainer.broker.mosquitto import broker_table, client_files
from doorward_trainer.broker.plan import Plan
from tests.broker_fixtures import wait_until
from tests.deploy.secured import SecuredMosquitto, loopback_plan, strict_context
from tests.faults.rig import COMMAND, ROOT, Rig
from tests.faults.scripted import Visitor

FRONT = Wiring(door="front", lock={"kind": "nuki", "id": "2b"}, triggers=[{"topic": "porch/bell"}])
BACK = Wiring(door="back", lock={"kind": "doorward", "name": "back"})
SHED = Wiring(door="shed", lock={"kind": "zigbee2mqtt", "name": "shed lock"})
ACCOUNTS = {
    account.username: account
    for account in (
        Account(role="door", name="front", wirings=[FRONT]),
        Account(role="door", name="back", wirings=[BACK]),
        Account(role="door", name="shed", wirings=[SHED]),
        Account(role="lock", name="nuki", wirings=[FRONT], plain=True),
        Account(role="lock", name="back", wirings=[BACK]),
        Account(role="lock", name="zigbee", wirings=[SHED]),
        Account(role="operator", name="me"),
        Account(role="site", name="laptop"),
        Account(role="dashboard", name="all"),
        Account(role="dashboard", name="back", doors=["back"]),
        Account(role="display", name="front", doors=["front"]),
        Account(role="trigger", name="keypad", doors=["front"]),
        Account(role="trigger", name="bell", topics=["porch/bell"]),
    )
}
# Topic: (who may publish, who hears it). Everyone else must fail at both.
EXPECTED = {
    "doorward/v1/front/decision": ("door-front", "site-laptop operator-me dashboard-all"),
    "doorward/v1/front/audit/head": ("door-front", "site-laptop operator-me dashboard-all"),
    "doorward/v1/front/display": ("door-front", "site-laptop operator-me dashboard-all display-front"),
    "doorward/v1/front/ping": ("door-front", "door-front"),
    "doorward/v1/front/trigger": ("site-laptop operator-me trigger-keypad", "door-front"),
    "doorward/v1/front/inhibit/set": ("site-laptop operator-me", "door-front"),
    "doorward/v1/back/status": ("door-back", "site-laptop operator-me dashboard-all dashboard-back"),
    "doorward/v1/back/trigger": ("site-laptop operator-me", "door-back"),
    **{
        f"doorward/v1/front/{name}": ("site-laptop", "door-front")
        for name in ("offer", "challenge", "command")
    },
    **{
        f"doorward/v1/front/{name}": ("door-front", "site-laptop")
        for name in ("pairing", "receipt", "nonce", "reply")
    },
    "doorward-site/v1/0123/inventory": ("site-laptop", "site-laptop"),
    "doorward-site/v1/0123/files/abcd/0": ("site-laptop", "site-laptop door-front door-back door-shed"),
    "porch/bell": ("trigger-bell", "door-front"),
    "nuki/2B/lockAction": ("door-front", "door-front lock-nuki"),
    "nuki/2B/state": ("lock-nuki", "door-front"),
    "nuki/2B/connected": ("lock-nuki", "door-front"),
    "nuki/2B/unlock": ("", ""),
    "doorward-lock/v1/back/challenge": ("door-back", "lock-back"),
    "doorward-lock/v1/back/nonce": ("lock-back", "door-back"),
    "doorward-lock/v1/back/unlock": ("door-back", "door-back lock-back"),
    "doorward-lock/v1/back/result": ("lock-back", "door-back"),
    "zigbee2mqtt/shed lock/set": ("door-shed lock-zigbee", "door-shed lock-zigbee"),
    "zigbee2mqtt/shed lock": ("lock-zigbee", "door-shed lock-zigbee"),
    "zigbee2mqtt/lamp/set": ("lock-zigbee", "lock-zigbee"),
    "anything/else": ("", ""),
}


@pytest.fixture
def serve(mosquitto_program, tmp_path_factory):
    with ExitStack() as stack:
        yield lambda *accounts: stack.enter_context(
            closing(
                SecuredMosquitto(mosquitto_program, tmp_path_factory.mktemp("tls"), loopback_plan(*accounts))
            )
        )


def test_each_account_publishes_and_hears_exactly_what_its_role_needs(serve):
    broker = serve(*ACCOUNTS.values())
    sessions = {name: broker.login(account) for name, account in ACCOUNTS.items()}

    writers = {topic: {name for name in sessions if sessions[name].publish(topic)} for topic in EXPECTED}
    for session in sessions.values():
        session.sync()
    found = {
        topic: (writers[topic], {name for name in sessions if topic in sessions[name].heard})
        for topic in EXPECTED
    }

    assert found == {topic: tuple(set(names.split()) for names in both) for topic, both in EXPECTED.items()}


def test_each_listener_admits_only_its_own_accounts_with_their_passwords(serve):
    door, lock = ACCOUNTS["door-front"], ACCOUNTS["lock-nuki"]
    broker = serve(door, lock)
    for plain, own, other in ((False, door, lock), (True, lock, door)):
        assert broker.login(own).accepted
        assert not broker.login(own.changed(password=other.password)).accepted
        assert not broker.login(other, plain=plain).accepted
        assert not broker.login(None, plain=plain).accepted


def test_the_plain_port_is_closed_unless_a_lock_needs_it(serve):
    broker = serve(ACCOUNTS["door-front"])
    with pytest.raises(ConnectionRefusedError):
        broker.login(ACCOUNTS["lock-nuki"])


def test_a_plain_lock_that_takes_another_clients_id_does_not_displace_it(serve):
    broker = serve(ACCOUNTS["door-front"], ACCOUNTS["lock-nuki"])
    door = broker.login(ACCOUNTS["door-front"], client_id="same")
    assert broker.login(ACCOUNTS["lock-nuki"], client_id="same").accepted
    assert door.publish("doorward/v1/front/state")


def test_a_removed_account_is_shut_out_and_the_others_keep_their_passwords(serve):
    gone, kept, new = (ACCOUNTS[name] for name in ("dashboard-all", "door-front", "operator-me"))
    broker = serve(gone, kept)
    session = broker.login(gone)

    broker.reload(broker.plan.without_account(gone.username).with_account(new))

    wait_until(lambda: not session.connected, "the broker to drop it")
    assert [broker.login(account).accepted for account in (gone, kept, new)] == [False, True, True]


def test_the_certificate_holds_for_the_named_hosts_and_this_authority_alone(serve):
    plan = serve().plan

    def shake_hands(trusted, host):
        with socket.create_connection(("127.0.0.1", plan.listeners.port)) as connection:
            strict_context(trusted).wrap_socket(connection, server_hostname=host).close()

    shake_hands(plan, "hub.example")
    shake_hands(plan, "localhost")
    for trusted, host in ((plan, "other.example"), (Plan.new(plan.listeners), "hub.example")):
        with pytest.raises(ssl.SSLCertVerificationError):
            shake_hands(trusted, host)


def test_names_stay_text(serve):
    names = ["Haustür: 1", "haustür: 1", "玄関", '"; user operator-me', "%u", "..", "a  b", "é" * 100]
    doors = [Account(role="door", name=name, wirings=[Wiring(door=name)]) for name in names]
    broker = serve(*doors)
    for door in doors:
        session = broker.login(door)
        assert [name for name in names if session.publish(f"doorward/v1/{name}/state")] == [door.name]


def test_the_real_daemon_opens_its_lock_over_tls_and_publishes_nothing_that_is_barred(serve, tmp_path):
    lock = {
        "kind": "custom",
        "command_topic": COMMAND,
        "payload": "UNLOCK",
        "state_topic": "bench/lock/state",
    }
    door = Account(role="door", name="front", wirings=[Wiring(door="front", lock=lock)])
    broker = serve(door, door.changed(role="lock"), ACCOUNTS["operator-me"])
    device, operator = map(broker.login, broker.plan.accounts[1:])
    for name, text in client_files(broker.plan, door).items():
        (tmp_path / name).write_text(text)

    with closing(Rig(tmp_path, Mock(port=1), Mock())) as rig:
        rig.configure(**tomllib.loads(broker_table(broker.plan, door)))
        rig.launch()
        rig.wait(lambda: operator.heard.get(f"{ROOT}/status") == b"online", "the door")
        operator.publish(f"{ROOT}/trigger", b"")
        rig.answer(
            json.loads(rig.wait(lambda: operator.heard.get(f"{ROOT}/prompt"), "a prompt")), Visitor.ADA
        )
        rig.wait(lambda: device.heard.get(COMMAND) == b"UNLOCK", "the command")
        device.publish("bench/lock/state", b"UNLOCKED")
        rig.wait(lambda: b'"confirmed"' in operator.heard.get(f"{ROOT}/lock", b""), "the confirmation")
        live = {f"{ROOT}/{name}" for name in DOOR_NEWS if not name.startswith("late/")}
        rig.wait(lambda: live == set(operator.heard), "every topic")

    assert "Denied PUBLISH" not in broker.log
