import csv
import io
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from doorward.door.audit import AuditHead, export_csv, verify_chain
from doorward.door.clock import Moment
from doorward.door.identity import door_key
from doorward.door.store import Store, StoreError
from doorward.errors import DoorwardError
from doorward.settings.door import AuditSettings

SETTINGS = AuditSettings(max_megabytes=0.25, max_days=10)
START = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def clock():
    clock = SimpleNamespace(days=0, trusted=True)
    clock.now = lambda: Moment(START + timedelta(clock.days), clock.trusted)
    return clock


@pytest.fixture
def store(tmp_path, clock):
    with closing(Store(tmp_path, SETTINGS, clock)) as opened:
        opened._database.execute("PRAGMA synchronous = OFF")
        for index in range(5):
            opened.write("decision", {"reason": "no-match"}, {"count": index})
        yield opened


def test_the_files_never_grow_and_the_newest_records_stay_in_one_chain(store, tmp_path):
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    for index in range(2000):
        store.write("decision", {"detail": "x" * (index % 400)}, {"gate": "y" * 600})
    assert {path.name: path.stat().st_size for path in tmp_path.iterdir()} == sizes
    assert 100 < verify_chain(store.entries()) < 2000
    assert store.head().number == 2005
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_old_records_go_only_by_a_trusted_clock(store, clock):
    clock.days, clock.trusted = 12, False
    store.write("start", {})
    assert (verify_chain(store.entries()), store.is_overdue()) == (6, False)
    clock.trusted = True
    assert store.is_overdue()
    store.write("prune", {})
    assert ([entry.number for entry in store.entries()], store.is_overdue()) == ([6, 7], False)
    assert store.note("count") == 4
    assert b"no-match" not in store.path.read_bytes()


def test_records_from_a_clock_that_was_years_late_are_kept_once_it_is_set(tmp_path, clock):
    with closing(Store(tmp_path, SETTINGS, clock)) as store:
        for clock.days, clock.trusted in ((-9000, False), (0, True), (9, True)):
            store.write("start", {})
        assert verify_chain(store.entries()) == 3
        clock.days = 11
        store.write("start", {})
        assert [entry.number for entry in store.entries()] == [3, 4]


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("UPDATE audit SET body = replace(body, 'no-match', 'granted') WHERE number = 2", "2 was altered"),
        ("DELETE FROM audit WHERE number = 3", "between 2 and 4"),
        ("DELETE FROM audit WHERE number = 5", "ends before record 5"),
        ("DELETE FROM audit", "ends before record 5"),
    ],
)
def test_tampering_shows(store, statement, complaint):
    head = AuditHead(door="front", number=5, hash=store.head().hash)
    assert verify_chain(store.entries(), head) == 5
    store._database.execute(statement)
    with pytest.raises(DoorwardError, match=complaint):
        verify_chain(store.entries(), head)


def test_a_log_rewritten_whole_shows_against_the_signed_head(store):
    head = AuditHead(door="front", number=5, hash=store.head().hash)
    store._database.execute("DELETE FROM audit")
    for _ in range(6):
        store.write("decision", {"reason": "granted"})
    with pytest.raises(DoorwardError, match="rewritten"):
        verify_chain(store.entries(), head)


def test_a_failed_write_changes_nothing_and_raises_an_alarm_until_one_succeeds(store):
    refuse = "CREATE TRIGGER broken BEFORE INSERT ON notes BEGIN SELECT RAISE(FAIL, 'worn out'); END"
    store._database.execute(refuse)
    with pytest.raises(StoreError, match="worn out"):
        store.write("decision", {}, {"count": 9})
    assert (store.head().number, store.note("count")) == (5, 4)
    assert "audit-unwritable" in store.alarms()
    store.write("decision", {})
    assert "audit-unwritable" not in store.alarms()


def test_text_stays_text_in_the_export(store):
    store.write("resume", {"by": '=1+1,"\n', "reason": "@x"})
    row = list(csv.DictReader(io.StringIO(export_csv(store.entries()).decode())))[-1]
    assert (row["number"], row["reason"], row["details"]) == ("6", "'@x", '{"by": "=1+1,\\"\\n"}')


def test_damaged_and_newer_files_are_refused_and_left_alone(tmp_path, clock):
    path = tmp_path / "door.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 9")
    with pytest.raises(StoreError, match="format 9"):
        Store(tmp_path, SETTINGS, clock)
    path.write_bytes(b"junk" * 999)
    with pytest.raises(StoreError, match="move it aside"):
        Store(tmp_path, SETTINGS, clock)
    assert path.read_bytes() == b"junk" * 999


def test_the_door_keeps_one_private_key(tmp_path):
    assert door_key(tmp_path).public_key() == door_key(tmp_path).public_key()
    assert (tmp_path / "door.key").stat().st_mode & 0o777 == 0o600
    (tmp_path / "door.key").write_text("junk")
    with pytest.raises(DoorwardError, match="Restore it"):
        door_key(tmp_path)
