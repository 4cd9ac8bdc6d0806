"""A site, its Mosquitto with the shipped TLS and ACLs, and paired daemons, each with a lock that confirms."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from doorward.capture.replay import drop
from doorward.link.topics import door_root
from doorward_trainer.broker.accounts import Access, Account
from doorward_trainer.broker.plan import Plan
from doorward_trainer.fleet.doors import door_file
from tests.broker_fixtures import wait_until
from tests.deploy.secured import SecuredMosquitto, loopback_plan
from tests.faults.rig import LENIENT, toml
from tests.faults.scripted import Visitor, visit

REAL, SCRIPTED = ("-m", "doorward"), ("-m", "tests.faults.scripted")
BENCH = {
    "replay": {"folder": "visits", "real_time": False},
    "speaker": {"enabled": False},
    "clock": {"trust": "always"},
    "audit": {"max_megabytes": 0.25},
}


class Insider(Account):
    """Reads and writes every topic, as a broker's administrator can. It also plays the locks and the bell."""

    @property
    def access(self):
        return Access.to(read=["#"], write=["#"])


INSIDER = Insider(role="dashboard", name="insider")


def free_ports():
    listeners = loopback_plan().listeners
    return [
        "--address",
        "127.0.0.1",
        "--port",
        str(listeners.port),
        "--plain-port",
        str(listeners.plain_port),
    ]


class Door:
    def __init__(self, building, name, config):
        self.building, self.name, self.root, self.config = building, name, door_root(name), config
        self.folder, self.state = config.parent, config.parent / "door-state"
        self.process = None
        self.visitor = None  # answers each prompt with frames and sound

    def launch(self, wrapper=(), **environment):
        self._launched = len(self.building.wire.messages) if self.building.wire else 0
        (offset := self.folder / "offset").write_text("0")
        with (self.folder / "daemon.log").open("a") as log:
            self.process = subprocess.Popen(
                [*wrapper, sys.executable, *self.building.program, "run", "--config", self.config],
                stderr=log,
                cwd=Path(__file__).parents[2],
                env=os.environ | {"PATIENT": "1", "CLOCK_OFFSET_FILE": str(offset)} | environment,
            )

    def await_online(self):
        def online():
            return b"online" in self.sent("status", self._launched) and self.sent("receipt", self._launched)

        self.wait(online, "the door")

    def start(self, **environment):
        self.launch(**environment)
        self.await_online()

    def kill(self):
        self.process.kill()
        self.process.wait()
        wait_until(lambda: self.building.wire.heard.get(f"{self.root}/status") != b"online", "its will")

    def wait(self, condition, what):
        def while_running():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_until(while_running, what)

    def sent(self, name, since=0):
        messages = self.building.wire.messages[since:]
        return [each.payload for each in messages if each.topic == f"{self.root}/{name}" and not each.retain]

    @property
    def receipt(self):
        return json.loads(self.building.wire.heard[f"{self.root}/receipt"].partition(b"\n")[2])

    def await_receipt(self, **fields):
        self.wait(lambda: fields.items() <= self.receipt.items(), f"the receipt {fields}")

    def await_current(self):
        serial = self.building.serial
        self.await_receipt(roster=serial, model=serial, erased=serial, percent=None)

    def survives_the_update(self):
        def finished():
            receipts = self.sent("receipt", self._launched)
            return (
                receipts and self.receipt["model"] == self.building.serial and self.receipt["percent"] is None
            )

        wait_until(lambda: self.process.poll() is not None or finished(), "the update or a kill")
        if self.process.poll() is None:
            return True
        self.kill()
        return False

    def attempt(self, visitor):
        """The decision on a scripted or synthetic visitor, who tries again if the machine was too slow."""
        self.expect(visitor)
        for _ in range(4):
            since = len(self.building.wire.messages)
            self.building.wire.publish(f"{self.root}/trigger", b"")
            decision = json.loads(self.wait(lambda: self.sent("decision", since), "a decision")[0])  # noqa: B023
            if decision["reason"] != "too-late" and not decision["message"].startswith("The lock cannot"):
                break
        return decision

    def opens_for(self, visitor):
        before = self.unlocks
        granted = self.attempt(visitor)["granted"]
        return bool(granted and self.wait(lambda: self.unlocks > before, "the unlock"))

    def expect(self, visitor):
        def answer(words):
            rng = np.random.default_rng(int("".join(words)))
            return visit(visitor) if isinstance(visitor, Visitor) else visitor.say(words, rng)

        self.visitor = answer

    @property
    def unlocks(self):
        return sum(message.topic == f"locks/{self.name}/set" for message in self.building.wire.messages)

    @property
    def log(self):
        return (self.folder / "daemon.log").read_text()

    def files(self):
        return {path: path.read_bytes() for path in self.state.rglob("*") if path.is_file()}

    def audit(self, event):
        command = [sys.executable, *REAL, "audit"]
        subprocess.run([*command, "verify", "--config", self.config], check=True, capture_output=True)
        table = subprocess.run([*command, "export", "--config", self.config], check=True, capture_output=True)
        return [line for line in table.stdout.decode().splitlines() if f",{event}," in line]


class Building:
    def __init__(self, operator, mosquitto_program, folder, program):
        self.operator, self.folder, self.program = operator, folder, program
        self.doors, self.broker, self.wire = {}, None, None
        self._mosquitto_program = mosquitto_program
        self._actors = ThreadPoolExecutor(2)
        self._every_door = []

    def close(self):
        for door in self._every_door:
            if door.process:
                door.process.kill()
                door.process.wait()
        self._actors.shutdown()
        if self.broker:
            self.broker.close()

    def plan_broker(self):
        self.operator.run("broker", "init", "--host", "127.0.0.1", *free_ports())

    def open(self, *names, **settings):
        """Everything up to the first push."""
        self.plan_broker()
        doors = [self.add(name, **settings) for name in names]
        self.install_broker()
        for door in doors:
            door.launch()
        for door in doors:
            door.await_online()

    def add(self, name, **changes):
        topics = {"command_topic": f"locks/{name}/set", "state_topic": f"locks/{name}/state"}
        lock = {"kind": "custom", "payload": "UNLOCK", **topics}
        settings = self.folder / "settings.toml"
        settings.write_text(toml(BENCH | {"lock": lock, "throttle": LENIENT} | changes))
        self.operator.run("door", "add", name, "--settings", settings)
        return self.install_door(name, door_file(self.operator.folder, name))

    def install_door(self, name, file):
        """The one file is all that goes to the door."""
        (card := self.folder / f"card-{len(self._every_door)}").mkdir()
        (card / "door.toml").write_bytes(file.read_bytes())
        door = self.doors[name] = Door(self, name, card / "door.toml")
        self._every_door.append(door)
        return door

    def install_broker(self):
        plan = Plan.read(self.operator.folder / "broker")
        plan = plan.model_copy(update={"accounts": (*plan.accounts, INSIDER)})
        if self.broker:
            self.broker.reload(plan)
        else:
            (self.folder / "mosquitto").mkdir()
            self.broker = SecuredMosquitto(self._mosquitto_program, self.folder / "mosquitto", plan)
            self.tap()

    def tap(self):
        self.wire = self.broker.login(INSIDER)
        self.wire.handlers.append(self._on_message)

    def retained(self):
        session = self.broker.login(INSIDER)
        session.sync()  # Retained messages follow the first answer.
        session.close()
        return session.heard

    @property
    def serial(self):
        return json.loads((self.operator.folder / "site.json").read_text())["serial"]

    def id_of(self, name):
        people = json.loads(self.operator.run("people", "--json"))
        return next(person["id"] for person in people if person["name"] == name)

    def later(self, work, *arguments):
        """Off the network thread, which must not wait for the broker."""
        self._actors.submit(work, *arguments)

    def _on_message(self, message):
        for door in self.doors.values():
            if message.topic == f"{door.root}/prompt" and door.visitor:
                self.later(self._answer, door, json.loads(message.payload))
            elif message.topic == f"locks/{door.name}/set":
                self.later(self.wire.publish, f"locks/{door.name}/state", b"UNLOCKED")

    def _answer(self, door, prompt):
        drop(door.folder / "visits", prompt["attempt"], door.visitor(tuple(prompt["digits"])))
