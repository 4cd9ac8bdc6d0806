"""The real daemon with 1,000 people, paired and pushed to through a real Mosquitto with TLS. Needs Linux."""

import json
import os
import shutil
import time
import tomllib
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import numpy as np

from doorward.capture.replay import drop
from doorward.memory import TRIM_INTERVAL_S
from tests.benchmarks.crowd import add_people
from tests.benchmarks.figures import Figure, wall_s
from tests.faults.rig import toml
from tests.faults.sound_card import SoundCard
from tests.fleet.building import REAL, Building
from tests.trainer.site.conftest import Operator

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
VISITS = 60
IDLE_S = 15
_STAND_INS = Path(__file__).parents[1] / "faults" / "stand_ins"


@contextmanager
def paired_door(studio, name, **settings):
    site = studio.large_site(name)
    with closing(Building(Operator(site), MOSQUITTO, site.parent, REAL)) as building:
        building.open("front", **settings)
        building.operator.run("push")
        building.doors["front"].await_current()
        yield building.doors["front"]


def _unlock_ms(studio, door):
    """One visit of s1's, or None if the door stayed shut."""
    wire = door.building.wire
    since = len(wire.messages)
    wire.publish(f"{door.root}/trigger", b"")
    prompt = json.loads(door.wait(lambda: door.sent("prompt", since), "a prompt")[0])
    items, spoken_s = studio.answer(tuple(prompt["digits"]))
    drop(door.folder / "visits", prompt["attempt"], items)
    # The daemon starts to play a few ms later, which counts against it.
    spoken_s += time.monotonic()
    door.wait(lambda: door.sent("decision", since), "a decision")
    unlocks = [each for each in wire.messages[since:] if each.topic == f"locks/{door.name}/set"]
    time.sleep(0.2)
    return 1000 * (unlocks[0].timestamp - spoken_s) if unlocks else None


def latency(studio):
    with paired_door(studio, "latency", replay={"folder": "visits", "real_time": True}) as door:
        visits = [_unlock_ms(studio, door) for _ in range(VISITS)]
    times_ms = [each for each in visits if each is not None]
    detail = f"median {median(times_ms):.0f} ms; {len(times_ms)} unlocks in {VISITS} visits"
    detail += f", of which {sum(each > 1000 for each in times_ms)} waited for a further digit"
    what = "End of the last digit to the unlock, 95th percentile"
    yield Figure(what, np.percentile(times_ms, 95), "ms", 300, detail)


def _family(process):
    """Its folder in /proc, then those of the camera's and the microphone's processes."""
    folder = Path("/proc", str(process.pid))
    children = " ".join(path.read_text() for path in folder.glob("task/*/children"))
    return [folder, *(Path("/proc", child) for child in children.split())]


def _megabytes(folder, field):
    fields = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024 / 1e6


def _busy_s(folder):
    return sum(int(path.read_text().split()[0]) for path in folder.glob("task/*/schedstat")) / 1e9


def resources(studio):
    with paired_door(studio, "resources") as door, closing(SoundCard()) as card:
        for _ in range(3):
            add_people(door.building.operator.folder, studio.resident, 1)
            door.building.operator.run("push")
            _unlock_ms(studio, door)
        time.sleep(TRIM_INTERVAL_S + 1)
        replaying, peak = (_megabytes(_family(door.process)[0], field) for field in ("VmRSS", "VmHWM"))

        door.kill()
        settings = tomllib.loads(door.config.read_text())
        door.config.write_text(toml({name: value for name, value in settings.items() if name != "replay"}))

        def start():
            door.start(PYTHONPATH=str(_STAND_INS), **card.environment)

        starts_s = []
        for again in (True, True, False):
            starts_s.append(wall_s(start))
            if again:
                door.kill()
        yield Figure("Start to ready, 1,000 people", median(starts_s), "s", 2)

        time.sleep(3)
        assert json.loads(door.building.wire.heard[f"{door.root}/state"])["alarms"] == []
        family = _family(door.process)
        before_s = np.array([_busy_s(folder) for folder in family])
        time.sleep(IDLE_S)
        shares = 100 * ([_busy_s(folder) for folder in family] - before_s) / IDLE_S
        helpers = sum(_megabytes(folder, "RssAnon") for folder in family[1:])
        detail = f"the camera's and microphone's processes add {helpers:.0f} MB"
        yield Figure(
            "Resident memory when ready, 1,000 people", _megabytes(family[0], "VmRSS"), "MB", 250, detail
        )
        yield Figure(
            "The same after four pushes and three attempts, with the replay's decoders",
            replaying,
            "MB",
            250,
            f"peak {peak:.0f} MB",
        )
        detail = f"the daemon itself {shares[0]:.1f}%"
        yield Figure("Idle processor, with camera and microphone running", shares.sum(), "%", 2, detail)
