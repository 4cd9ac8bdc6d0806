"""Reading the audit log: proof that it is unaltered, CSV, and pages for the site's copy."""

import json
from collections.abc import Iterable
from itertools import islice

from pydantic import Field

from doorward.door.store import Entry, Store, chain_hash
from doorward.errors import DoorwardError
from doorward.formats.signing import Record, SignedDocument
from doorward.spreadsheet import Cell, encode_csv

PAGE_RECORDS = 2000

_COLUMNS = ("time", "clock_trusted", "event", "attempt", "reason", "person", "outcome")


class AuditHead(SignedDocument):
    """Kept away from the door, it exposes a log that was later cut short or rewritten whole."""

    KIND = "audit-head"
    VERSION = 1

    door: str
    number: int
    hash: str


class AuditQuery(Record):
    first: int = Field(ge=0, lt=2**53)  # the number of the oldest record wanted


class AuditPage(Record):
    entries: tuple[Entry, ...]
    more: bool
    max_days: float  # A copy keeps records no longer than the door would.


def answer_query(store: Store, query: str) -> bytes:
    wanted = AuditQuery.from_json(query.encode(), "The audit query")
    entries = tuple(islice(store.entries(after=wanted.first - 1), PAGE_RECORDS))
    page = AuditPage(entries=entries, more=len(entries) == PAGE_RECORDS, max_days=store.max_days)
    return page.model_dump_json().encode()


def verify_chain(entries: Iterable[Entry], head: AuditHead | None = None) -> int:
    """Return the number of records. Raises DoorwardError at the first that does not fit."""
    cure = "Keep the file as evidence, and find out who can write to it."
    last = None
    count = 0
    for entry in entries:
        if entry.hash != chain_hash(entry.number, entry.body, entry.previous):
            raise DoorwardError(f"Audit record {entry.number} was altered. {cure}")
        if last and (entry.number, entry.previous) != (last.number + 1, last.hash):
            raise DoorwardError(f"The audit log is broken between {last.number} and {entry.number}. {cure}")
        if head and last is None and entry.number > head.number:
            raise DoorwardError(f"Record {head.number} is no longer kept. Check against a newer head.")
        if head and entry.number == head.number and entry.hash != head.hash:
            raise DoorwardError(f"The audit log was rewritten at or before record {head.number}. {cure}")
        last = entry
        count += 1
    if head and (last is None or last.number < head.number):
        raise DoorwardError(f"The audit log ends before record {head.number}, which the door signed. {cure}")
    return count


def export_csv(entries: Iterable[Entry]) -> bytes:
    rows: list[Iterable[Cell]] = [("number", *_COLUMNS, "details", "hash")]
    for entry in entries:
        try:
            body = dict(json.loads(entry.body))
        except (ValueError, TypeError) as error:
            raise DoorwardError(f"Audit record {entry.number} is damaged. Run `audit verify`.") from error
        cells = [body.pop(column, None) for column in _COLUMNS]
        rows.append((entry.number, *cells, json.dumps(body, ensure_ascii=False), entry.hash))
    return encode_csv(rows)
