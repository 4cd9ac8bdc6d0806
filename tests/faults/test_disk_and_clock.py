import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from doorward.formats.roster import Member
from tests.faults.rig import LENIENT
from tests.faults.scripted import ADA, BOB, Visitor

DAY_S = 86_400


def test_a_full_disk_raises_an_alarm_and_locks_nobody_out(door):
    # A private mount, so that the disk that fills is small and is no one else's.
    state = door.folder / "state"
    state.mkdir()
    own_disk = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=40m none "$0" && exec "$@"', state]
    if not shutil.which("unshare") or subprocess.run([*own_disk, "true"]).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    door.start(own_disk)
    assert "disk-full" not in door.wait_for_state("ready")["alarms"]
    filler = Path(f"/proc/{door.process.pid}/root") / state.relative_to("/") / "filler"
    with pytest.raises(OSError, match="No space left"):
        filler.write_bytes(bytes(41 * 2**20))
    assert shutil.disk_usage(filler).free == 0

    door.wait_for_alarm("disk-full")
    # Enough to fill the log's whole allowance, and to go round.
    for _ in range(110):
        assert door.attempt(Visitor.ADA)["reason"] == "granted"
    door.admit(Visitor.ADA)
    assert "ERROR" not in door.log
    shutil.copy(filler.with_name("door.db"), state)  # out of the mount, to where `audit` looks
    records = door.audit()
    assert (records[0]["event"] != "start", records[-1]["outcome"]) == (True, "confirmed")

    filler.unlink()
    door.wait_for_alarm("disk-full", raised=False)


def test_a_grant_that_cannot_be_logged_opens_nothing(door):
    door.start()
    prompt = door.prompt()
    with closing(sqlite3.connect(door.folder / "state" / "door.db", timeout=30)) as database:
        database.execute(
            "CREATE TRIGGER worn BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'worn out'); END"
        )
        door.answer(prompt, Visitor.ADA)
        assert door.next("decision")["reason"] == "internal-error"
        door.wait_for_alarm("audit-unwritable")
        database.execute("DROP TRIGGER worn")
    door.admit(Visitor.ADA)
    door.wait_for_alarm("audit-unwritable", raised=False)
    assert door.unlocks == 1


def test_an_idle_door_writes_nothing(door):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in door.folder.rglob("*")}

    door.pair()
    door.start()
    door.admit(Visitor.ADA)
    door.wait_for_state("ready")
    before = stamps()
    time.sleep(1.5)  # fifteen turns of the loop
    assert stamps() == before


def test_timed_passes_wait_for_a_trusted_clock_and_residents_never_do(door):
    today = datetime.now(UTC).date()
    door.release(
        {ADA: Member(name="Ada"), BOB: Member(name="Bob", last_day=today + timedelta(2))}, max_age_days=30
    )
    marker = door.folder / "synchronized"
    door.start(clock={"marker": marker.name}, throttle=LENIENT)

    def synchronise():
        marker.touch()
        door.wait_for_alarm("clock-untrusted", raised=False)

    door.wait_for_alarm("clock-untrusted")
    assert door.attempt(Visitor.BOB)["reason"] == "clock-untrusted"
    synchronise()
    door.admit(Visitor.BOB)

    for jump_s in (-time.time() + DAY_S, 3650 * DAY_S):
        prompt = door.prompt()
        door.move_clock(jump_s)
        door.answer(prompt, Visitor.ADA)
        assert door.lock_outcomes(door.next("decision"), 2) == ["sent", "confirmed"]
        assert door.attempt(Visitor.BOB)["reason"] == "clock-untrusted"
        door.move_clock(0)
        door.wait_for_alarm("clock-untrusted", raised=False)
        door.admit(Visitor.BOB)

    for days, visitor, reason in ((5, Visitor.BOB, "pass-expired"), (31, Visitor.ADA, "roster-stale")):
        door.move_clock(days * DAY_S)
        door.wait_for_alarm("clock-untrusted")
        synchronise()
        assert door.attempt(visitor)["reason"] == reason
    decisions = door.audit("decision")
    assert len(decisions) == 10  # The jump forward aged nothing out of the log.
    assert [record["clock_trusted"] for record in decisions[:5]] == [False, True, False, False, True]
