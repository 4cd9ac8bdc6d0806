import os
import subprocess
import sys
from contextlib import contextmanager

from tests.faults.rig import COMMAND, ROOT, toml
from tests.faults.scripted import Visitor


def test_lock_test_asks_first_opens_once_and_is_logged(door, monkeypatch):
    monkeypatch.setattr("doorward.door.attempt.GRANT_LIFE_S", 30)
    assert "Start the daemon once" in door.command("lock-test", "--yes").output
    door.start()
    assert door.command("lock-test", input="n\n").exit_code == 1
    door.command("inhibit", "on")
    assert "inhibited" in door.command("lock-test", "--yes").output
    door.command("inhibit", "off")

    result = door.command("lock-test", input="y\n")

    assert result.exit_code == 0, result.output
    assert "bench/lock/state: 'UNLOCKED'" in result.output
    assert door.client.payloads(COMMAND) == [b"UNLOCK"]
    assert [record.get("outcome", record["event"]) for record in door.audit()[-3:]] == [
        "lock-test",
        "sent",
        "confirmed",
    ]
    assert door.client.payloads(f"{ROOT}/status") == [b"online"]  # The daemon was not disturbed.


def test_our_own_controller_opens_for_the_door_and_never_for_an_old_message(door):
    door.keep_real_deadlines()
    root, config = "doorward-lock/v1/gate", door.folder / "lock.toml"
    door.start(lock={"kind": "doorward", "name": "gate"})
    broker = {"port": door.broker.port}
    config.write_text(toml({"name": "gate", "door_keys": ["state/door.pub"], "pin": 17, "broker": broker}))

    @contextmanager
    def controller():
        command = [sys.executable, "-m", "doorward", "lock", "--config", config]
        with subprocess.Popen(command, env=os.environ | {"GPIOZERO_PIN_FACTORY": "mock"}) as process:
            try:
                assert door.client.next(f"{root}/status") == b"online"
                yield
            finally:
                process.kill()
        assert door.client.next(f"{root}/status") == b"offline"

    with controller():
        door.admit(Visitor.ADA)
    assert door.client.next_json(f"{root}/result")["opened"]
    door.wait_for_alarm("lock-offline")
    assert door.lock_outcomes(door.attempt(Visitor.ADA), 1) == ["unreachable"]

    door.client.publish(f"{root}/unlock", door.client.next(f"{root}/unlock"), retain=True)
    door.client.sync()
    with controller():
        assert not door.client.next_json(f"{root}/result")["opened"]
