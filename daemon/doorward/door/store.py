"""The door's one database: the hash-chained audit log, and notes that must survive a restart.

The file takes its whole allowance when it is made, and its rollback journal is kept between
transactions. So a write needs no new disk space, and a full disk stops nothing.
"""

import hashlib
import json
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from doorward.door.clock import Clock
from doorward.errors import DoorwardError
from doorward.settings.door import AuditSettings

STORE_FILE = "door.db"
STORE_VERSION = 1
LOW_DISK_BYTES = 32 * 2**20

_DAY_S = 86_400
_PAGE_BYTES = 4096
_SPARE_PAGES = 32
_JOURNAL_BYTES = 2**20
# One write drops at most this many records, which keeps it quick and its journal small.
_PRUNE_ROWS = 100
_SCHEMA = (
    "CREATE TABLE audit (number INTEGER PRIMARY KEY, time_s REAL, body TEXT, previous TEXT, hash TEXT)",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT)",
    "CREATE TABLE reserve (filler BLOB)",
    f"PRAGMA user_version = {STORE_VERSION}",
)


class StoreError(DoorwardError):
    pass


@dataclass(frozen=True)
class Entry:
    number: int
    body: str  # JSON, with at least `time`, `clock_trusted` and `event`
    previous: str
    hash: str


def chain_hash(number: int, body: str, previous: str) -> str:
    return hashlib.sha256(f"{number}\n{previous}\n{body}".encode()).hexdigest()


class Store:
    """The daemon and the local commands may have it open at once."""

    def __init__(self, folder: Path, settings: AuditSettings, clock: Clock) -> None:
        self.path = folder / STORE_FILE
        self.max_days = settings.max_days
        self._clock = clock
        self._max_pages = round(settings.max_megabytes * 2**20 / _PAGE_BYTES)
        self._unwritable = False
        self._jotted: dict[str, object] = {}
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self._explained():
            self._database = sqlite3.connect(self.path, timeout=10, isolation_level=None)
            for pragma in (
                f"page_size = {_PAGE_BYTES}",
                "auto_vacuum = NONE",
                "journal_mode = PERSIST",
                f"journal_size_limit = {_JOURNAL_BYTES}",
                "synchronous = FULL",
                "secure_delete = ON",
                "temp_store = MEMORY",
            ):
                self._database.execute(f"PRAGMA {pragma}")
            self._create()
            self._reserve()

    def close(self) -> None:
        with suppress(StoreError):
            self.flush()
        self._database.close()

    def note(self, name: str) -> Any:  # noqa: ANN401
        if name in self._jotted:
            return self._jotted[name]
        with self._explained():
            row = self._database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def jot(self, name: str, value: object) -> None:
        """Set a note that is not worth a write of its own. It is saved with the next record, or `flush`."""
        self._jotted[name] = value

    def flush(self) -> None:
        with self._explained():
            self._save(self._jotted)
        self._jotted.clear()

    def write(self, event: str, details: Mapping[str, object], notes: Mapping[str, object] = {}) -> str:
        """Append a record and set `notes`, all or nothing, durably. Returns the record's time."""
        now = self._clock.now()
        stamp = now.time.isoformat(timespec="milliseconds")
        body = json.dumps({"time": stamp, "clock_trusted": now.trusted, "event": event, **details})
        time_s = now.time.timestamp() if now.trusted else None
        self._unwritable = True
        with self._explained(), self._transaction():
            head = self.head()
            number, previous = (head.number + 1, head.hash) if head else (1, "")
            self._prune(number - 1, time_s)
            self._database.execute(
                "INSERT INTO audit VALUES (?, ?, ?, ?, ?)",
                (number, time_s, body, previous, chain_hash(number, body, previous)),
            )
            self._save({**self._jotted, **notes})
        self._jotted.clear()
        self._unwritable = False
        return stamp

    def head(self) -> Entry | None:
        return next(iter(self._select("ORDER BY number DESC LIMIT 1")), None)

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """Oldest first. Read in batches, so that a long export never holds up the door."""
        number = after
        while batch := self._select("WHERE number > ? ORDER BY number LIMIT 500", number):
            yield from batch
            number = batch[-1].number

    def is_overdue(self) -> bool:
        """Whether a record is a day past its age, as happens at a door that nobody uses."""
        now = self._clock.now()
        with self._explained():
            return now.trusted and self._last_expired(now.time.timestamp() - _DAY_S) > 0

    def alarms(self) -> set[str]:
        alarms = {"audit-unwritable"} if self._unwritable else set()
        return alarms | (
            {"disk-full"} if shutil.disk_usage(self.path.parent).free < LOW_DISK_BYTES else set()
        )

    def _save(self, notes: Mapping[str, object]) -> None:
        rows = [(name, json.dumps(value)) for name, value in notes.items()]
        self._database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)

    def _select(self, clause: str, *values: int) -> list[Entry]:
        with self._explained():
            rows = self._database.execute(f"SELECT number, body, previous, hash FROM audit {clause}", values)
            return [Entry(*row) for row in rows]

    def _create(self) -> None:
        with self._transaction():
            if (version := self._pragma("user_version")) == 0:
                for statement in _SCHEMA:
                    self._database.execute(statement)
            elif version != STORE_VERSION:
                raise StoreError(f"{self.path} has format {version}. Upgrade Doorward to read it.")

    def _reserve(self) -> None:
        """Grow the file to its allowance, unless the disk is too full; deleted pages stay in the file."""
        pages = self._pragma("page_count")
        if pages >= self._max_pages:
            return
        size = (self._max_pages - pages + self._pragma("freelist_count")) * _PAGE_BYTES
        try:
            # Two transactions, because erasing committed pages is what grows the journal.
            self._database.execute("INSERT INTO reserve VALUES (zeroblob(?))", (size,))
            self._database.execute("DELETE FROM reserve")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise

    def _prune(self, head: int, now_s: float | None) -> None:
        """Drop only from the old end, so that what remains is one unbroken chain."""
        # Filler outlives `_reserve` only if that was interrupted.
        self._database.execute("DELETE FROM reserve")
        if self._pragma("page_count") - self._pragma("freelist_count") > self._max_pages - _SPARE_PAGES:
            last = head
        else:
            last = 0 if now_s is None else self._last_expired(now_s)
        self._database.execute(
            "DELETE FROM audit WHERE number <= min(?, (SELECT min(number) FROM audit) + ? - 1)",
            (last, _PRUNE_ROWS),
        )

    def _last_expired(self, now_s: float) -> int:
        """A record's number, or 0. One made under an untrusted clock is as old as the next that is dated."""
        dated = self._database.execute(
            "SELECT number, time_s FROM audit WHERE time_s IS NOT NULL ORDER BY number LIMIT ?",
            (_PRUNE_ROWS,),
        ).fetchall()
        limit_s = now_s - self.max_days * _DAY_S
        return max((int(number) for number, _ in takewhile(lambda row: row[1] < limit_s, dated)), default=0)

    def _pragma(self, name: str) -> int:
        return int(self._database.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(
                f"Cannot use {self.path}: {error}. Check the disk and the folder's owner; "
                "if the file is damaged, move it aside and restart."
            ) from error
