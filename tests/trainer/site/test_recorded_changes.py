"""Whatever an operator does at the command line leaves a record of who did it."""

import pytest

from doorward_trainer.records.copy import AuditCopy
from doorward_trainer.records.search import Search, find
from doorward_trainer.site.state import SiteState


@pytest.fixture(autouse=True)
def _operator_is_kim(monkeypatch):
    monkeypatch.setenv("SUDO_USER", "kim")
    monkeypatch.setenv("DOORWARD_BACKUP_PASSPHRASE", "correct horse")


def records(office):
    return [
        each.fields() for each in find(AuditCopy(office.folder), SiteState.read(office.folder), Search())
    ][::-1]


def test_each_deed_is_recorded_once_with_its_doer(office, tmp_path):
    (sheet := tmp_path / "people.csv").write_text("name\nCarla\n")
    deeds = [
        ("site-rules", "group", "staff", "--door", "front"),
        ("rules", "rules", "Benedikt", "--suspend", "--code", "secret-code"),
        ("site-rules", "site", "--false-accepts", "1/100"),
        ("invitations", "import", sheet),
        ("forgotten", "forget", "Benedikt", "--yes"),
        ("key-rotated", "rotate-key"),
        ("renewed", "release"),
        ("backup", "backup", tmp_path / "site.backup"),
        ("login-set", "login", "add", "Vi"),
        ("login-removed", "login", "remove", "Vi"),
        ("broker-set", "broker", "init", "--host", "127.0.0.1"),
        ("account-set", "broker", "add", "dashboard", "hall"),
        ("account-removed", "broker", "remove", "dashboard-hall"),
        ("door-added", "door", "add", "front"),
        ("door-renewed", "door", "add", "front"),
        ("export", "audit", "--offline", "--out", tmp_path / "audit.csv"),
    ]
    for _, *command in deeds:
        office.run(*command, typed="correct horse\n" * 2)

    found = records(office)
    assert [(each["event"], each["by"]) for each in found] == [(event, "kim") for event, *_ in deeds]
    assert (found[1]["changed"], found[1]["suspended"]) == (["suspended", "codes"], True)
    assert found[1]["person"] == found[4]["person"] == office.release().roster.removed[0]
    assert not [text for text in ("Benedikt", "Carla", "secret-code", "horse") if text in str(found)]


def test_looking_and_being_refused_leave_no_record(office):
    office.run("rules", "Benedikt")
    office.run("site")
    office.refused("rules", "Benedikt", "--group", "nobody")
    assert records(office) == []


def test_a_site_without_doors_shows_its_own_records(office):
    office.run("rules", "Benedikt", "--suspend")
    assert "rules  Benedikt  by kim" in office.run("audit")


def test_a_damaged_copy_stops_no_removal(office, caplog):
    AuditCopy(office.folder).path.write_bytes(b"not a database" * 100)
    office.run("forget", "Benedikt", "--yes")
    assert list(office.members()) == ["Ana Núñez"]
    assert "has no audit record" in caplog.text
