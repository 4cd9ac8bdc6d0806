"""How long pushes take: `python -m tests.benchmarks.bench_push [DOORS [PEOPLE]]`.

The commands, Mosquitto, TLS and ACLs are real, and so are the pack, the networks and the templates' size.
A simulated door is a thread with the daemon's own updater, which fetches, checks, writes and switches,
but neither self-tests nor loads the model. One real daemon then shows what those two add.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from doorward.door.clock import Clock
from doorward.door.identity import Identity
from doorward.door.pushed import PushedRelease
from doorward.door.store import Store
from doorward.formats.encryption import MAX_MESSAGE_BYTES
from doorward.formats.pack import Pack
from doorward.formats.roster import SiteRules
from doorward.link.broker import Broker
from doorward.link.topics import door_root
from doorward.link.updates import Updater
from doorward.settings.door import DoorSettings
from doorward.verify.verifier import Verifier
from doorward_trainer.broker.plan import Plan
from doorward_trainer.demo.cast import ADA, STRANGER
from doorward_trainer.demo.show import enrolment_clips
from doorward_trainer.fleet.doors import add_door
from doorward_trainer.networks.fetch import ensure_networks
from doorward_trainer.site.folder import create_site, open_site
from tests.benchmarks.bench_daemon import MOSQUITTO
from tests.benchmarks.crowd import add_people
from tests.deploy.secured import SecuredMosquitto
from tests.faults.test_endurance import footprint
from tests.fleet.building import REAL, Building, free_ports
from tests.trainer.site.conftest import Operator


class SimulatedRelease(PushedRelease):
    def take_roster(self, signed, site):
        super().take_roster(signed, site)
        self.applied_s = time.monotonic()

    def _load(self, model, between):
        self._files, self._verifier_for_files = model.files(self.roster.members), object()
        return self._verifier_for_files


def timed(label, folder, *arguments, doors):
    start_s = time.monotonic()
    command = [Path(sys.executable).with_name("doorward"), *arguments, "--site", folder]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert output.count("runs release") == doors, output
    print(f"  {label}: {time.monotonic() - start_s:.1f} s")
    return start_s


def simulate(files, stack):
    releases, running, ended = [], [], threading.Event()
    for file in files:
        settings = DoorSettings.read(file)
        settings.state.mkdir()
        broker = Broker(settings.broker, door_root(settings.door), max_bytes=MAX_MESSAGE_BYTES)
        releases.append((settings, stack.enter_context(closing(broker))))
    started = threading.Event()

    def loop():
        for settings, broker in releases:
            store = Store(settings.state, settings.audit, Clock(settings.clock))
            running.append(SimulatedRelease(settings, store, settings.site.door_id))
            stack.enter_context(
                closing(Updater(broker, settings.site, Identity(settings.state), running[-1]))
            )
            broker.start()
            broker.wait_until_connected(30)
        started.set()
        while not ended.wait(0.1):
            for release in running:
                release.refresh()

    threading.Thread(target=loop, daemon=True).start()
    started.wait()
    stack.callback(ended.set)
    return running


def many_doors(operator, folder, template, count):
    operator.run("broker", "init", "--host", "127.0.0.1", *free_ports())
    with open_site(operator.folder) as site:
        text = 'watch_only = true\nstate = "{}"\naudit = {{max_megabytes = 0.25}}'
        files = [add_door(site, f"d{n}", text.format(folder / f"d{n}")) for n in range(count)]
    with ExitStack() as stack:
        stack.enter_context(patch("doorward.door.pushed.self_test"))
        broker = SecuredMosquitto(MOSQUITTO, folder, Plan.read(operator.folder / "broker"))
        stack.enter_context(closing(broker))
        releases = simulate(files, stack)
        print(f"{count} simulated doors")
        timed("first push", operator.folder, "push", doors=count)
        add_people(operator.folder, template, 1)
        log = len(broker.log)
        timed("a new person", operator.folder, "push", doors=count)
        sizes = [
            line for line in broker.log[log:].splitlines() if "Sending PUBLISH to doorward-v1-d0-" in line
        ]
        sent = sum(int(line.rpartition("(")[2].split()[0]) for line in sizes)
        print(f"    to each door: {sent / 1000:.0f} kB")
        start_s = timed("forget", operator.folder, "forget", "Person 1", "--yes", doors=count)
        delays_s = [release.applied_s - start_s for release in releases]
        print(f"    in force: first door {min(delays_s):.1f} s, last {max(delays_s):.1f} s")
        timed("door list", operator.folder, "door", "list", doors=count)


def one_real_door(operator, folder, template):
    with closing(Building(operator, MOSQUITTO, folder, REAL)) as building:
        building.open("front", throttle={"free_failures": 100, "pause_after": 1000, "pause_s": 1})
        door, answer = building.doors["front"], STRANGER.say(tuple("4729"), np.random.default_rng(0))

        def attempt_s():
            since, door.visitor = len(building.wire.messages), lambda _: answer
            building.wire.publish(f"{door.root}/trigger", b"")
            start_s = time.monotonic()
            assert json.loads(door.wait(lambda: door.sent("decision", since), "a decision")[0])["quality"]
            took_s = time.monotonic() - start_s
            time.sleep(0.5)
            return took_s

        print("One real daemon")
        timed("first push", operator.folder, "push", doors=1)
        idle = [attempt_s() for _ in range(8)][1:]
        add_people(operator.folder, template, 1)
        timed("a new person", operator.folder, "push", doors=1)
        since = len(building.wire.messages)
        start_s = timed("forget", operator.folder, "forget", "Person 1", "--yes", doors=1)
        applied = f'"roster": {building.serial},'.encode()
        receipt = next(each for each in building.wire.messages[since:] if applied in each.payload)
        print(f"    in force: {receipt.timestamp - start_s:.1f} s")

        add_people(operator.folder, template, 300)
        serial, pushing = building.serial, threading.Thread(target=operator.run, args=("push",))
        pushing.start()
        door.await_receipt(offer=serial + 1)
        busy = []
        while pushing.is_alive():
            busy.append(attempt_s())
        for label, times in (("idle", idle), ("while taking 300 people", busy)):
            median_s = statistics.median(times)
            print(f"  {len(times)} attempts {label}: median {median_s:.2f} s, most {max(times):.2f} s")
        print(f"  memory: {footprint(door.process)[0]:.0f} MB")


def main(doors=50, people=1000):
    networks, pack = ensure_networks(embedding=False), Pack.shipped()
    verifier = Verifier(pack, networks, {})
    template = verifier.enrol([verifier.observe(clip.items(), clip.words) for clip in enrolment_clips(ADA)])
    with tempfile.TemporaryDirectory() as scratch:
        site, many, one = (Path(scratch, name) for name in ("site", "many", "one"))
        create_site(site, SiteRules(false_accept_rate=1e-4, time_zone="UTC"), pack, networks.folder)
        add_people(site, template, people)
        size = sum(path.stat().st_size for path in (site / "release").rglob("*") if path.is_file())
        print(f"{people} people: a release of {size / 1e6:.0f} MB")
        many_doors(Operator(site).copy(many / "site"), many, template, doors)
        one_real_door(Operator(site).copy(one / "site"), one, template)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
