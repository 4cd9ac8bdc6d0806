"""Short by default. For the long runs, set DOORWARD_KILLS=200 and DOORWARD_ATTEMPTS=2000."""

import json
import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.faults.rig import ROOT
from tests.faults.scripted import Visitor

KILLS = int(os.environ.get("DOORWARD_KILLS", "4"))
ATTEMPTS = int(os.environ.get("DOORWARD_ATTEMPTS", "100"))
NO_THROTTLE = {"free_failures": 100, "pause_after": 1000, "pause_s": 1}


def test_kills_at_random_moments_lose_no_decision_and_corrupt_nothing(door):
    chance = random.Random(9)
    door.configure(throttle=NO_THROTTLE, audit={"max_megabytes": 8})

    # Visitors follow each other without a gap, so that most kills land within an attempt.
    def answer(message):
        door.answer(json.loads(message.payload), chance.choice([Visitor.ADA, Visitor.ADA, Visitor.STRANGER]))

    door.client.on(f"{ROOT}/prompt", answer)
    for name in ("status", "decision"):
        door.client.on(f"{ROOT}/{name}", lambda _: door.client.publish(f"{ROOT}/trigger"))
    moments = random.Random(10)
    for round_number in range(KILLS):
        if round_number % 10 == 0:
            door.launch()  # also while starting, and the first time while the store is being made
            door.wait((door.folder / "state" / "door.db").exists, "the store")
            time.sleep(moments.uniform(0, 0.6 if round_number else 0.02))
        else:
            heard = len(door.client.payloads(f"{ROOT}/decision"))
            door.start()
            door.wait(lambda heard=heard: len(door.client.payloads(f"{ROOT}/decision")) > heard, "a decision")
            time.sleep(moments.uniform(0, 0.2))
        door.kill()
        door.client.sync()

    logged = {record["attempt"]: record["reason"] for record in door.audit("decision")}
    published = {d["attempt"]: d["reason"] for d in map(json.loads, door.client.payloads(f"{ROOT}/decision"))}
    grants = Counter(logged.values())["granted"]
    print(f"{KILLS} kills: {len(logged)=} {len(published)=} {grants=} {door.unlocks=}")
    assert len(published) >= KILLS * 0.7
    assert published.items() <= logged.items()
    assert 0 < door.unlocks <= grants
    with closing(sqlite3.connect(door.folder / "state" / "door.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert "ERROR" not in door.log


def footprint(process):
    """Resident megabytes, open files and threads."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    files = len(list(Path(f"/proc/{process.pid}/fd").iterdir()))
    return int(status["VmRSS"].split()[0]) / 1024, files, int(status["Threads"])


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="reads /proc")
def test_memory_is_flat(door):
    door.start(throttle=NO_THROTTLE)
    footprints = []
    for _ in range(10):
        for index in range(ATTEMPTS // 10):
            door.attempt(Visitor.ADA if index % 2 else Visitor.STRANGER)
        door.client.forget()
        footprints.append(footprint(door.process))
    print(footprints)
    (megabytes, files, threads), last = footprints[1], footprints[-1]
    assert last[0] - megabytes < 4
    assert last[1] <= files + 2  # the journal and its folder, if it is writing
    assert last[2] <= threads
