"""A door on the bench: a signed release, settings, the daemon's process and a lock that confirms."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.capture.replay import drop
from doorward.cli import main
from doorward.door.audit import verify_chain
from doorward.door.clock import Clock
from doorward.door.store import Store
from doorward.formats.archive import write_atomically
from doorward.formats.pack import Pack
from doorward.formats.release import encode_template, write_release
from doorward.formats.roster import Member, Roster, SiteRules
from doorward.formats.signing import encode_public_key
from doorward.settings.door import DoorSettings
from tests.broker_fixtures import PATIENCE_S, wait_until
from tests.faults.scripted import ADA, BOB, visit

ROOT = "doorward/v1/front"
COMMAND = "bench/lock/set"
LENIENT = {"free_failures": 100, "pause_after": 1000}


def toml(table):
    def spelled(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{name} = {spelled(item)}" for name, item in value.items()) + "}"
        return f"[{', '.join(map(spelled, value))}]" if isinstance(value, list) else json.dumps(value)

    return "".join(f"{name} = {spelled(value)}\n" for name, value in table.items() if value is not None)


def _unread_bytes(port):
    """What the kernel still holds on connections to this port; nothing where there is no /proc to ask."""
    table = Path("/proc/net/tcp")
    rows = [line.split() for line in table.read_text().splitlines()[1:]] if table.exists() else []
    ours = [row for row in rows if row[3] == "01" and f"0100007F:{port:04X}" in row[1:3]]
    return sum(int(size, 16) for row in ours for size in row[4].split(":"))


class Rig:
    program = ("-m", "tests.faults.scripted")

    def __init__(self, folder, broker, client):
        self.folder, self.broker, self.client = folder, broker, client
        self.config, self.process = folder / "door.toml", None
        # A busy machine rightly drops grants. Only the tests of those deadlines keep the real ones.
        self.environment = {"CLOCK_OFFSET_FILE": str(folder / "offset"), "PATIENT": "1"}
        self.site_key, self.serial = Ed25519PrivateKey.generate(), 0
        (folder / "site.pub").write_text(encode_public_key(self.site_key.public_key()))
        self._release_folder, self._pairing = folder / "release", {}
        self.move_clock(0)
        self.release()
        self.configure()
        client.on(COMMAND, lambda message: message.payload == b"UNLOCK" and self._open_lock())

    def close(self):
        if self.process:
            self.kill()
            print(self.log)

    def release(self, members=None, removed=(), pack=None, networks=None, template=None, **rules):
        members = {ADA: Member(name="Ada"), BOB: Member(name="Bob")} if members is None else members
        self.serial += 1
        roster = Roster(
            site="5" * 16,
            serial=self.serial,
            issued_at=datetime.now(UTC),
            rules=SiteRules(false_accept_rate=1e-4, time_zone="UTC", **rules),
            members=members,
            removed=removed,
        )
        templates = dict.fromkeys(members, encode_template(template or {"face": {"x": np.zeros(1)}}))
        pack = (pack or Pack("default", {})).encode()
        write_release(
            self._release_folder,
            self.site_key,
            roster,
            pack=pack,
            networks=networks or {},
            templates=templates,
        )

    def configure(self, **changes):
        lock = {
            "kind": "custom",
            "command_topic": COMMAND,
            "payload": "UNLOCK",
            "state_topic": "bench/lock/state",
        }
        settings = {
            "door": "front",
            "release": "release",
            "site_key": "site.pub",
            "state": "state",
            "broker": {"port": self.broker.port},
            "lock": lock | {"confirm_s": PATIENCE_S},
            "replay": {"folder": "visits", "real_time": False},
            "speaker": {"enabled": False},
            "clock": {"trust": "always"},
            "audit": {"max_megabytes": 0.25},
        }
        self.config.write_text(toml(settings | self._pairing | changes))

    def pair(self):
        """Run as an installed door does, with its updater, on a release as a push would have left it."""
        site = {"id": "5" * 16, "key": encode_public_key(self.site_key.public_key()), "door_id": "d" * 16}
        self._pairing = {"site": site, "release": None, "site_key": None}
        self._release_folder = self.folder / "state" / "release"
        self._release_folder.parent.mkdir()
        self.release()
        self.configure()

    def keep_real_deadlines(self):
        self.environment["PATIENT"] = ""

    def move_clock(self, offset_s):
        write_atomically(self.folder / "offset", str(offset_s).encode())

    def launch(self, wrapper=()):
        with (self.folder / "daemon.log").open("a") as log:
            self.process = subprocess.Popen(
                [*wrapper, sys.executable, *self.program, "run", "--config", self.config],
                stderr=log,
                cwd=Path(__file__).parents[2],
                env=os.environ | self.environment,
            )

    def start(self, wrapper=(), **changes):
        if changes:
            self.configure(**changes)
        before = self.client.payloads(f"{ROOT}/status").count(b"online")
        self.launch(wrapper)
        self.wait(lambda: self.client.payloads(f"{ROOT}/status").count(b"online") > before, "the door")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait(self, condition, what):
        def while_running():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_until(while_running, what)

    def wait_for_state(self, holds):
        """Return the published state once `holds(state)`, or once it is the state of that name."""
        test = holds if callable(holds) else lambda state: state["state"] == holds

        def current():
            states = self.client.payloads(f"{ROOT}/state")
            return states and test(state := json.loads(states[-1])) and state

        return self.wait(current, f"the state {holds}")

    def wait_for_alarm(self, alarm, raised=True):
        self.wait_for_state(lambda state: (alarm in state["alarms"]) == raised)

    def wait_until_online(self):
        self.client.sync()
        self.wait(lambda: self.client.payloads(f"{ROOT}/status")[-1:] == [b"online"], "the door")

    def settle(self):
        """Give the daemon time to act on all that was sent, where the right thing is to do nothing."""
        self.client.sync()
        wait_until(lambda: not _unread_bytes(self.broker.port), "the daemon to read its messages")
        time.sleep(0.4)

    def prompt(self, trigger=b""):
        self.client.publish(f"{ROOT}/trigger", trigger)
        return self.next("prompt")

    def answer(self, prompt, visitor):
        drop(self.folder / "visits", prompt["attempt"], visit(visitor))

    def attempt(self, visitor, trigger=b""):
        self.answer(self.prompt(trigger), visitor)
        return self.next("decision")

    def admit(self, visitor):
        """An attempt that must end with the lock's confirmation, if need be after one that was too slow."""
        decision = self.attempt(visitor)
        if decision["reason"] == "too-late" or (decision["granted"] and decision["message"] != "Welcome."):
            decision = self.attempt(visitor)
        assert decision["reason"] == "granted"
        assert self.lock_outcomes(decision, 2) == ["sent", "confirmed"]
        return decision

    def lock_outcomes(self, decision, count):
        def heard():
            events = map(json.loads, self.client.payloads(f"{ROOT}/lock"))
            outcomes = [event["outcome"] for event in events if event["attempt"] == decision["attempt"]]
            return (len(outcomes) >= count or outcomes[:1] not in ([], ["sent"])) and outcomes

        return self.wait(heard, "the lock's outcome")

    def next(self, name):
        return self.client.next_json(f"{ROOT}/{name}")

    def command(self, *arguments, **options):
        return CliRunner().invoke(main, [*arguments, "--config", str(self.config)], **options)

    def audit(self, event=None):
        """The log's records, once its chain has been verified."""
        settings = DoorSettings.read(self.config)
        with closing(Store(settings.state, settings.audit, Clock(settings.clock))) as store:
            entries = list(store.entries())
        verify_chain(entries)
        return [record for entry in entries if event in (None, (record := json.loads(entry.body))["event"])]

    @property
    def unlocks(self):
        return self.client.payloads(COMMAND).count(b"UNLOCK")

    @property
    def log(self):
        return (self.folder / "daemon.log").read_text()

    def _open_lock(self):
        self.client.publish("bench/lock/state", "UNLOCKED")
