"""docs/install.md's own commands, from `init` to the first unlock, with everything on one machine.

Only what needs root or hardware is stood in for: the installer checks its files but the test starts the
services, the broker gets a free port on loopback, and a synthetic person's videos replace the devices.
"""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from doorward_trainer.demo.cast import ADA
from tests.deploy.test_installer import ask_package, call
from tests.doorward.link.simulators import Zigbee2Mqtt
from tests.faults.rig import toml
from tests.fleet.building import BENCH, REAL, Building, free_ports
from tests.trainer.site.conftest import Operator

PAGE = (Path(__file__).parents[2] / "docs" / "install.md").read_text().partition("## Checking it")[0]


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def connect_lock(building):
    """The strict simulator, with no more rights than the account that the manual makes for it."""
    session = building.broker.login(building.broker.plan.account("lock-bridge"))

    def on(topic, handler):
        session.handlers.append(lambda message: message.topic == topic and building.later(handler, message))

    def publish(topic, payload, **options):
        session.publish(topic, json.dumps(payload) if isinstance(payload, dict) else payload, **options)

    assert tomllib.loads(blocks("toml"))["lock"] == Zigbee2Mqtt.settings
    return Zigbee2Mqtt(SimpleNamespace(on=on, publish=publish, sync=session.sync))


def test_the_manual_leads_from_init_to_the_first_unlock(mosquitto_program, networks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    Path("front.toml").write_text(toml(BENCH) + blocks("toml"))
    with closing(Building(Operator(tmp_path / "site"), mosquitto_program, tmp_path, REAL)) as building:
        for line in blocks("sh").replace("front.local", "localhost").splitlines():
            match shlex.split(line):
                case ["doorward", *arguments]:
                    arguments += free_ports() if arguments[:2] == ["broker", "init"] else []
                    command = [Path(sys.executable).with_name("doorward"), *arguments]
                    result = subprocess.run(command, input="y\n", capture_output=True, text=True)
                    assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
                    assert "Traceback" not in result.stderr
                case ["sudo", "deploy/install.sh", "broker", folder]:
                    assert call("check_broker_folder", folder, tmp_path / "conf.d") == (True, "")
                    building.install_broker()
                    lock = connect_lock(building)
                case ["sudo", "deploy/install.sh", "door", file]:
                    assert call("check_paths", "door", file) == (True, "")
                    door = building.install_door("front", Path(file))
                    assert not ask_package("door", door.config, door.folder)
                    door.start()
                    door.expect(ADA)
                case _:
                    raise AssertionError(f"This test does not know how to run: {line}")

        assert (len(lock.actions), result.stdout) == (1, "The lock confirmed that it opened.\n")
        assert any(door.attempt(ADA)["granted"] for _ in range(3))
        door.wait(lambda: len(lock.actions) == 2, "the lock")
        assert not lock.violations
