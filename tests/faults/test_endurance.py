"""Short by default. For the long runs, set DOORWARD_KILLS=200 and DOORWARD_ATTEMPTS=2000."""

import csv
import json
import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from doorward.capture.files import replay
from doorward.face.network_files import door_files
from doorward.formats.pack import Pack
from doorward.verify.verifier import Verifier
from tests.faults.rig import LENIENT, ROOT
from tests.faults.scripted import Visitor

KILLS = int(os.environ.get("DOORWARD_KILLS", "4"))
ATTEMPTS = int(os.environ.get("DOORWARD_ATTEMPTS", "0"))
pytestmark = pytest.mark.skipif(not Path("/proc").is_dir(), reason="reads /proc")


@pytest.fixture(autouse=True)
def _paired(door):
    door.pair()


def test_kills_at_random_moments_lose_no_decision_and_corrupt_nothing(door):
    chance = random.Random(9)
    door.configure(throttle=LENIENT | {"pause_s": 1}, audit={"max_megabytes": 8})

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
    """Resident megabytes and open files."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    files = len(list(Path(f"/proc/{process.pid}/fd").iterdir()))
    return round(int(status["VmRSS"].split()[0]) / 1024, 1), files


def assert_flat(door, attempt, count, slack_mb):
    footprints = []
    for tenth in range(10):
        for index in range(tenth * count // 10, (tenth + 1) * count // 10):
            if index % 50 == 49:
                door.command("resume")
            attempt(index)
        door.client.forget()
        footprints.append(footprint(door.process))
    print(f"{count} attempts: {footprints}")
    (megabytes, files), last = max(footprints[:3]), footprints[-1]
    assert last[0] - megabytes < slack_mb
    assert last[1] <= files + 2  # the journal and its folder, if it is writing


def test_memory_is_flat_over_grants_and_refusals(door):
    door.start(throttle=LENIENT)
    assert_flat(
        door, lambda index: door.attempt(Visitor.ADA if index % 2 else Visitor.STRANGER), ATTEMPTS or 100, 4
    )


def test_memory_is_flat_with_the_real_experts(door, data, networks):
    with (data / "grid.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["person"] == "s1" and not row["attack"]]
    verifier = Verifier(pack := Pack.shipped(), networks, {})
    enrolment = [(data / row["face"], tuple(row["words"].split())) for row in rows if row["role"] == "enrol"]
    template = verifier.enrol([verifier.observe(replay(clip, clip), words) for clip, words in enrolment])
    files = {file.name: file.read(networks.folder) for file in door_files(networks.folder)}
    door.release(pack=pack, networks=files, template=template)
    door.program = ("-m", "doorward")
    door.start(throttle=LENIENT, scores="all")
    clips = [data / row["face"] for row in rows if row["role"] == "test"][:10]

    def attempt(index):
        """An old answer to a new prompt, which every expert has to examine."""
        (door.folder / "visits" / f"{door.prompt()['attempt']}.mp4").symlink_to(clips[index % len(clips)])
        assert door.next("decision")["scores"]["egm"] is not None

    assert_flat(door, attempt, ATTEMPTS or 30, 20)
