"""An unlock is sent now or never, whatever the broker and the messages do."""

import json
import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from doorward.link.broker import MAX_PAYLOAD_BYTES
from tests.faults.rig import COMMAND, LENIENT, ROOT
from tests.faults.scripted import ADA, Visitor


def lock_records(door):
    return [record["outcome"] for record in door.audit("lock")]


def reconnect(door, disturb):
    """Hold the daemon until the lock is listening again, so that any late unlock would be heard."""
    door.process.send_signal(signal.SIGSTOP)
    disturb()
    door.client.forget()
    door.client.sync()
    door.process.send_signal(signal.SIGCONT)
    door.wait_until_online()


def test_the_door_starts_before_the_broker_and_sends_nothing_when_it_comes(door):
    door.broker.kill()
    door.launch()
    door.wait(lambda: "Cannot reach the broker" in door.log, "the complaint")
    reconnect(door, door.broker.start)
    door.wait_for_state("ready")
    door.admit(Visitor.ADA)
    assert door.unlocks == 1


def test_a_grant_while_the_broker_is_dead_is_logged_and_never_sent(door):
    door.keep_real_deadlines()
    door.start()
    prompt = door.prompt()
    door.broker.kill()
    door.answer(prompt, Visitor.ADA)
    assert door.wait(lambda: lock_records(door), "the outcome") == ["unreachable"]
    assert door.audit("decision")[0]["reason"] == "granted"

    reconnect(door, door.broker.start)
    door.admit(Visitor.ADA)
    assert door.unlocks == 1


def test_a_broker_restarted_during_the_attempt_carries_one_unlock(door):
    door.start()
    prompt = door.prompt()
    door.broker.kill()
    reconnect(door, door.broker.start)
    door.answer(prompt, Visitor.ADA)
    assert door.lock_outcomes(door.next("decision"), 2) == ["sent", "confirmed"]

    assert door.unlocks == 1
    door.broker.kill()
    reconnect(door, door.broker.start)
    assert door.attempt(Visitor.STRANGER)["reason"] == "no-match"
    assert door.unlocks == 0  # counted afresh since the second restart


def test_a_frozen_broker_has_no_unlock_to_deliver_when_it_thaws(door):
    door.keep_real_deadlines()
    door.start()
    prompt = door.prompt()
    door.broker.freeze()
    door.answer(prompt, Visitor.ADA)
    assert door.wait(lambda: lock_records(door), "the outcome") == ["unreachable"]

    door.broker.thaw()
    assert door.next("decision")["message"].startswith("The lock cannot be reached")
    door.admit(Visitor.ADA)
    assert door.unlocks == 1


def test_a_stalled_scorer_grants_nothing(door):
    door.keep_real_deadlines()
    door.start()
    assert door.attempt(Visitor.ADA_SCORED_SLOWLY)["reason"] == "too-late"
    door.admit(Visitor.ADA)
    assert door.unlocks == 1


def test_a_grant_that_is_slow_to_log_expires(door):
    door.keep_real_deadlines()
    door.start()
    prompt = door.prompt()
    with closing(sqlite3.connect(door.folder / "state" / "door.db", timeout=30)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        door.answer(prompt, Visitor.ADA)
        door.wait(lambda: f"{prompt['attempt']}: granted" in door.log, "the decision")
        time.sleep(1.1)  # the grant's whole life
        assert door.unlocks == 0
    assert door.lock_outcomes(door.next("decision"), 1) == ["expired"]
    assert door.unlocks == 0


def test_retained_and_duplicated_triggers_start_nothing(door):
    door.client.publish(f"{ROOT}/trigger", {"claim": ADA}, retain=True)
    door.client.publish("porch/bell", "ding", retain=True)
    door.client.sync()
    door.start(triggers=[{"topic": "porch/bell"}])

    prompt = door.prompt({"id": "first"})
    for _ in range(20):
        door.client.publish(f"{ROOT}/trigger")
    door.settle()
    door.answer(prompt, Visitor.ADA)
    assert door.lock_outcomes(door.next("decision"), 2) == ["sent", "confirmed"]
    door.client.publish(f"{ROOT}/trigger", {"id": "first"})
    door.settle()

    door.client.publish("porch/bell", "ding")
    door.answer(door.next("prompt"), Visitor.STRANGER)
    door.next("decision")
    assert [record["trigger"] for record in door.audit("prompt")] == ["mqtt", "porch/bell"]
    assert [record["claimed"] for record in door.audit("decision")] == [False, False]
    assert door.unlocks == 1


def test_a_retained_unlock_of_someone_elses_raises_an_alarm(door):
    door.client.publish(COMMAND, "UNLOCK", retain=True)
    door.client.sync()
    door.start()
    door.wait_for_alarm("retained-lock-command")
    door.client.publish(COMMAND, b"", retain=True)
    door.wait_for_alarm("retained-lock-command", raised=False)


def junk():
    noise = random.Random(5)
    yield from (b"\xff\xfe\x00", b"{", b"[]", b"null", b"1e999", b'"ON"', b"on\0", b"[" * 9000, b"9" * 9000)
    yield from (b'{"claim": 5}', b'{"claim": ""}', b'{"claim": "\\ud800"}', b'{"unlock": true}')
    yield json.dumps({"claim": "x" * 101, "id": {}, "action": [], "state": None, "result": 3}).encode()
    yield b"{}" + b" " * MAX_PAYLOAD_BYTES
    yield b'{"action": "ring"}' + b" " * 2**20
    yield from (noise.randbytes(noise.randrange(3, 200)) for _ in range(300))


@pytest.mark.parametrize(
    "lock", [{"kind": "shelly", "prefix": "relay"}, {"kind": "doorward", "name": "gate"}]
)
def test_junk_on_every_subscribed_topic_changes_nothing(door, lock):
    door.pair()
    door.start(
        lock=lock, home_assistant={}, triggers=[{"topic": "porch/bell", "field": "action", "equals": "ring"}]
    )
    before = door.wait_for_state("ready"), door.audit()
    door.wait(lambda: door.client.payloads(f"{ROOT}/receipt"), "its second connection")
    topics = door.broker.subscriptions("doorward-v1-front")
    assert len(topics) >= 11

    for topic in topics:
        for payload in junk():
            door.client.publish(topic, payload)
        door.client.sync()
    door.settle()

    assert (door.wait_for_state("ready"), door.audit()) == before
    assert door.attempt(Visitor.STRANGER)["reason"] == "no-match"
    assert len(door.audit("prompt")) == 1
    assert "ERROR" not in door.log


def test_a_flood_of_valid_requests_makes_a_bounded_log(door):
    door.start(throttle=LENIENT)
    door.client.publish(f"{ROOT}/inhibit/set", "ON")
    door.wait_for_state("inhibited")
    start_s = time.monotonic()
    for _ in range(20):
        for _ in range(200):
            door.client.publish(f"{ROOT}/trigger")
        door.client.sync()
    door.settle()
    assert door.next("decision")["reason"] == "inhibited"
    assert len(door.audit("decision")) <= 1 + (time.monotonic() - start_s) / 10

    for _ in range(20):
        for position in ("OFF", "ON") * 100:
            door.client.publish(f"{ROOT}/inhibit/set", position)
        door.client.sync()
    door.settle()
    door.wait_for_state("inhibited")
    assert len(door.audit("inhibit")) <= 3 + time.monotonic() - start_s
    assert door.unlocks == 0
