import csv
import io
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from doorward.door import audit
from doorward.errors import DoorwardError
from doorward.spreadsheet import cell_text
from doorward_trainer.records.copy import AuditCopy
from doorward_trainer.records.search import Search, export_csv, find
from tests.trainer.records.logs import Log, person, state_of

ADA, EVE = "a" * 16, "e" * 16
FORMULA = '=HYPERLINK("x"), 李/#+'
STATE = state_of({ADA: person("Ada Núñez"), EVE: person(FORMULA)})
NOON = datetime(2030, 6, 1, 12, tzinfo=UTC)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "PAGE_RECORDS", 4)
    return AuditCopy(tmp_path)


def busy_log(count, log=None):
    log = log or Log()
    for _ in range(count):
        log.decide(NOON + timedelta(minutes=len(log.records)), ADA)
    return log


def found(copy, **parts):
    return list(find(copy, STATE, Search(**parts)))


def faults(copy):
    return [record.event for record in found(copy, kind="log-faults")]


def test_each_record_is_fetched_once(copy):
    log = Log()
    for count in (0, 11, 0, 1, 3):
        copy.fetch("front", busy_log(count, log).ask)
        assert [record.number for record in found(copy)] == list(range(len(log.records), 0, -1))


def test_an_altered_record_is_reported(copy):
    log = busy_log(9)
    log.records[5] = replace(log.records[5], body=log.records[5].body.replace(ADA, EVE))
    copy.fetch("front", log.ask)
    assert [record.fields()["record"] for record in found(copy, kind="log-faults")] == [6]


@pytest.mark.parametrize("length", [3, 6, 9])
def test_a_log_cut_short_or_rewritten_loses_nothing_and_is_reported_once(copy, length):
    log = busy_log(6)
    copy.fetch("front", log.ask)
    del log.records[3:]
    busy_log(length - 3, log)
    copy.fetch("front", log.ask)
    copy.fetch("front", log.ask)
    assert faults(copy) == ["log-replaced"]
    assert len(found(copy, kind="decisions")) == 6 + length - 3


@pytest.mark.parametrize(("dropped", "expected"), [(2, []), (3, []), (5, ["log-gap"])])
def test_pruning_at_the_door_is_a_gap_only_if_records_were_missed(copy, dropped, expected):
    log = busy_log(3)
    copy.fetch("front", log.ask)
    del busy_log(5, log).records[:dropped]
    copy.fetch("front", log.ask)
    assert faults(copy) == expected


def test_a_damaged_record_or_page_breaks_nothing(copy):
    log = busy_log(1)
    log.write("decision", NOON, scores="none")
    copy.fetch("front", log.ask)
    assert faults(copy) == ["damaged"]
    with pytest.raises(DoorwardError, match="audit log of front"):
        copy.fetch("front", lambda _: b"[]")


def test_records_expire_as_at_their_door(copy):
    for door, days in (("brief", 7), ("long", 90)):
        log = Log(max_days=days)
        log.decide(datetime.now(UTC) - timedelta(days=30))
        copy.fetch(door, log.ask)
    copy.prune()
    assert [record.door for record in found(copy)] == ["long"]


def test_search_by_name_kind_and_the_sites_days(copy):
    log = Log()
    late_evening = log.decide(datetime(2030, 6, 1, 21, 59, tzinfo=UTC), ADA)
    after_midnight = log.decide(datetime(2030, 6, 1, 22, 1, tzinfo=UTC))
    copy.fetch("front", log.ask)
    for parts in ({"person": "NÚÑ"}, {"person": ADA}, {"kind": "granted"}, {"last_day": date(2030, 6, 1)}):
        assert [record.attempt for record in found(copy, **parts)] == [late_evening]
    for parts in ({"kind": "refused"}, {"first_day": date(2030, 6, 2)}):
        assert [record.attempt for record in found(copy, **parts)] == [after_midnight]
    assert found(copy, person="' OR 1=1 --") == found(copy, door="%") == []


def test_pages_join_up_when_times_are_equal(copy):
    log = Log()
    for _ in range(7):
        log.decide(NOON)
    copy.fetch("front", log.ask)
    first = list(find(copy, STATE, Search(), limit=4))
    assert first + list(find(copy, STATE, Search(), before=first[-1].row)) == found(copy)


def test_the_export_keeps_text_as_text_and_the_copy_holds_no_name(copy):
    log = Log()
    log.decide(NOON, EVE)
    copy.fetch("=front", log.ask)
    text = b"".join(export_csv(find(copy, STATE, Search()), STATE)).decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["name"], row["door"]) == (f"'{FORMULA}", "'=front")
    assert (cell_text(row["name"]), row["time"]) == (FORMULA, "2030-06-01T14:00:00.000+02:00")
    assert not any(b"HYPERLINK" in path.read_bytes() for path in copy.path.parent.iterdir())
