"""Finding records in the site's copy of the audit logs, and exporting them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from doorward.reasons import Reason
from doorward.spreadsheet import Cell, encode_csv
from doorward_trainer.records.copy import LOG_FAULTS, AuditCopy
from doorward_trainer.site.state import SiteState, folded

KINDS = {
    "decisions": "event = 'decision'",
    "granted": f"event = 'decision' AND result = '{Reason.GRANTED}'",
    "refused": f"event = 'decision' AND result != '{Reason.GRANTED}'",
    "lock": "event = 'lock'",
    "operations": "event NOT IN ('prompt', 'decision', 'lock')",
    "log-faults": f"event IN {LOG_FAULTS}",
}
_IN_COLUMNS = ("time", "clock_trusted", "event", "attempt", "person", "reason", "outcome", "by")


class Found(NamedTuple):
    row: int
    door: str
    number: int | None  # in the door's chain
    time_s: float
    event: str
    attempt: str | None
    person: str | None
    result: str | None  # a decision's reason, or the lock's outcome
    body: str
    hash: str | None

    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


@dataclass(frozen=True)
class Search:
    """Every part that is given must hold. Days are the site's, and both are included."""

    door: str | None = None
    person: str | None = None  # an id, or part of a name
    kind: str | None = None
    attempt: str | None = None
    first_day: date | None = None
    last_day: date | None = None

    def where(self, state: SiteState) -> tuple[str, list[object]]:
        zone = ZoneInfo(state.rules.time_zone)
        terms = {
            "door = ?": self.door,
            "person IN (SELECT value FROM json_each(?))": self.person
            and json.dumps(_ids(state, self.person)),
            "attempt = ?": self.attempt,
            "time_s >= ?": self.first_day and datetime.combine(self.first_day, time.min, zone).timestamp(),
            "time_s <= ?": self.last_day and datetime.combine(self.last_day, time.max, zone).timestamp(),
        }
        given: dict[str, object] = {term: value for term, value in terms.items() if value is not None}
        return " AND ".join([KINDS[self.kind] if self.kind else "1", *given]), list(given.values())


def find(
    copy: AuditCopy, state: SiteState, search: Search, *, limit: int = -1, before: int | None = None
) -> Iterator[Found]:
    """Newest first. `before` is the `row` of the last record of the page before."""
    where, values = search.where(state)
    if before is not None:
        where += " AND (time_s, rowid) < (SELECT time_s, rowid FROM records WHERE rowid = ?)"
        values.append(before)
    with copy.opened() as database:
        rows = database.execute(
            "SELECT rowid, door, number, time_s, event, attempt, person, result, body, hash FROM records "
            f"WHERE {where} ORDER BY time_s DESC, rowid DESC LIMIT ?",
            [*values, limit],
        )
        yield from map(Found._make, rows)


def other_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _IN_COLUMNS}


def export_csv(records: Iterator[Found], state: SiteState) -> Iterator[bytes]:
    """In pieces, so that memory does not grow with the log."""
    zone, names = ZoneInfo(state.rules.time_zone), names_of(state)

    def cells(record: Found) -> Sequence[Cell]:
        fields = record.fields()
        return (
            datetime.fromtimestamp(record.time_s, zone).isoformat(timespec="milliseconds"),
            bool(fields.get("clock_trusted")),
            *(record.door, record.event, record.result, names.get(record.person or ""), record.person),
            *(
                str(fields.get("by", "")),
                record.attempt,
                json.dumps(other_fields(fields), ensure_ascii=False),
            ),
            *(record.number, record.hash),
        )

    header = "time clock_trusted door event result name person by attempt details number hash"
    # Without the mark, Excel takes UTF-8 for a local code page and garbles names.
    yield "\ufeff".encode() + encode_csv([header.split()])
    while piece := list(islice(records, 2000)):
        yield encode_csv(map(cells, piece))


def names_of(state: SiteState) -> dict[str, str]:
    return {person_id: person.member.name for person_id, person in state.people.items()}


def _ids(state: SiteState, person: str) -> list[str]:
    """The text itself is among them, since someone who was forgotten has only their id."""
    wanted = folded(person)
    return [wanted, *(person_id for person_id, name in names_of(state).items() if wanted in folded(name))]
