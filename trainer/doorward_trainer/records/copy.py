"""The site's copy of every door's audit log, in SQLite. Like the logs, it holds ids and no person's name."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from doorward.door.audit import AuditPage, AuditQuery
from doorward.door.store import Entry, chain_hash
from doorward.errors import DoorwardError
from doorward.link.messages import plausible
from doorward.settings.door import AuditSettings
from doorward_trainer.records import RECORDS_FOLDER

# In the `door` column: something done at the site, not at a door. No door can have this name.
SITE = ""
# The events with which the copy reports what it finds wrong with a door's log.
LOG_FAULTS = ("log-altered", "log-replaced", "log-gap", "damaged")

_VERSION = 1
_DAY_S = 86_400
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    door TEXT, number INTEGER, time_s REAL, event TEXT, attempt TEXT, person TEXT,
    result TEXT, fused REAL, body TEXT, hash TEXT
);
CREATE UNIQUE INDEX IF NOT EXISTS once ON records (hash, door);
CREATE INDEX IF NOT EXISTS by_time ON records (time_s, door, event, result, person);
CREATE INDEX IF NOT EXISTS by_person ON records (person, time_s, fused) WHERE person IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_attempt ON records (attempt) WHERE attempt IS NOT NULL;
CREATE INDEX IF NOT EXISTS faults ON records (time_s) WHERE event IN {LOG_FAULTS};
CREATE TABLE IF NOT EXISTS heads (door TEXT PRIMARY KEY, number INTEGER, hash TEXT, max_days REAL);
CREATE TABLE IF NOT EXISTS baselines (
    person TEXT PRIMARY KEY, template TEXT, since_s REAL, until_s REAL, scores TEXT
);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class AuditCopy:
    """Any number of threads and commands may use it at once."""

    def __init__(self, site: Path) -> None:
        self.path = site / RECORDS_FOLDER / "audit.db"
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        # Closing a file would drop this process's SQLite locks on it, so it is opened only if it is new.
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self.opened() as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(_SCHEMA)
            elif version != _VERSION:
                raise DoorwardError(f"{self.path} has format {version}. Upgrade Doorward to read it.")

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """A connection, whose changes are committed on leaving."""
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                database.execute("PRAGMA secure_delete = ON")
                yield database
        except sqlite3.Error as error:
            raise DoorwardError(
                f"Cannot use {self.path}: {error}. Check the disk. If the file is damaged, move it aside: "
                "the doors' records are then fetched again."
            ) from error

    def doors(self) -> list[str]:
        """Also those that were retired."""
        with self.opened() as database:
            return [door for (door,) in database.execute("SELECT door FROM heads ORDER BY door")]

    def note(self, event: str, details: Mapping[str, object]) -> None:
        """Record something that was done at the site."""
        self.note_all([(event, details)])

    def note_all(self, events: Iterable[tuple[str, Mapping[str, object]]]) -> None:
        with self.opened() as database:
            for event, details in events:
                _note(database, SITE, event, details)

    def fetch(self, door: str, ask: Callable[[str], bytes]) -> None:
        """Catch up with a door, which answers each query through `ask`."""
        more = True
        while more:
            with self.opened() as database:
                head = _head(database, door)
            query = AuditQuery(first=head[0]).model_dump_json()
            page = AuditPage.from_json(ask(query), f"The audit log of {door}")
            with self.opened() as database:
                database.execute("BEGIN IMMEDIATE")
                # Another command may have fetched the same page meanwhile.
                more = _head(database, door) != head or _take(database, door, head, page)

    def prune(self) -> None:
        """Drop what is older than its door keeps."""
        with self.opened() as database:
            days = dict(database.execute("SELECT door, max_days FROM heads"))
            days[SITE] = max(days.values(), default=AuditSettings().max_days)
            database.executemany(
                "DELETE FROM records WHERE door = ? AND time_s < ?",
                [(door, time.time() - kept * _DAY_S) for door, kept in days.items()],
            )


def _head(database: sqlite3.Connection, door: str) -> tuple[int, str]:
    row = database.execute("SELECT number, hash FROM heads WHERE door = ?", (door,)).fetchone()
    return (row[0], row[1]) if row else (0, "")


def _take(database: sqlite3.Connection, door: str, head: tuple[int, str], page: AuditPage) -> bool:
    """Store a page that should start with the newest record that we have. Returns whether to ask again."""
    number, last_hash = head
    entries, more = page.entries, page.more and len(page.entries) > 1
    if number and (not entries or (entries[0].number <= number and entries[0].hash != last_hash)):
        _note(database, door, "log-replaced", {"after": number})
        number, last_hash, more = 0, "", True
    elif entries:
        if number and entries[0].number > number + 1:
            _note(database, door, "log-gap", {"missing": entries[0].number - number - 1})
            number = 0
        new = [entry for entry in entries if entry.number > number]
        if (broken := _first_break(new, number, last_hash)) is not None:
            _note(database, door, "log-altered", {"record": broken})
        _insert(database, door, new)
        number, last_hash = entries[-1].number, entries[-1].hash
    database.execute("REPLACE INTO heads VALUES (?, ?, ?, ?)", (door, number, last_hash, page.max_days))
    return more


def _first_break(entries: Sequence[Entry], number: int, last_hash: str) -> int | None:
    for entry in entries:
        follows = not number or (entry.number, entry.previous) == (number + 1, last_hash)
        if not follows or entry.hash != chain_hash(entry.number, entry.body, entry.previous):
            return entry.number
        number, last_hash = entry.number, entry.hash
    return None


def _note(database: sqlite3.Connection, door: str, event: str, details: Mapping[str, object]) -> None:
    stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
    body = json.dumps({"time": stamp, "clock_trusted": True, "event": event, **details})
    database.execute(_INSERT, (door, None, *_columns(body), None))


_INSERT = "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def _insert(database: sqlite3.Connection, door: str, entries: Sequence[Entry]) -> None:
    database.executemany(_INSERT, [(door, each.number, *_columns(each.body), each.hash) for each in entries])


def _columns(body: str) -> tuple[object, ...]:
    try:
        record = json.loads(body)
        if "\\u" in body:
            json.dumps(record, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
        texts = (
            record["event"],
            *map(record.get, ("attempt", "person")),
            record.get("reason") or record.get("outcome"),
        )
        fused = (record.get("scores") or {}).get("fused")
        return (
            plausible(datetime.fromisoformat(record["time"])).timestamp(),
            *(None if text is None else str(text) for text in texts),
            None if fused is None else float(fused),
            body,
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return time.time(), "damaged", None, None, None, None, json.dumps({"text": body})
