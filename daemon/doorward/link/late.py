"""Decisions that the broker may have missed, sent afterwards from the audit log under `late/`.

The door keeps the number of the last record that the broker is known to have heard of. It moves on only when
a ping comes back over the connection that carried the news, so a silent break loses nothing.
"""

import json
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from doorward.door.store import Entry, Store, StoreError
from doorward.link.broker import Broker, Message
from doorward.link.messages import LateLockNews, Verdict
from doorward.reasons import Reason

# After a broker's restart its subscribers need time to come back too.
SETTLE_S = 15.0
_BATCH = 200
_EVENTS = ("decision", "lock")
_NOTE = "told"


class LateNews:
    def __init__(self, broker: Broker, store: Store, *, with_scores: bool) -> None:
        self._broker = broker
        self._store = store
        self._with_scores = with_scores
        self._told: int = store.note(_NOTE) or 0
        self._connection = 0
        self._connected_s = self._due_s = 0.0
        self._sent_live: set[tuple[object, ...]] = set()
        self._awaited: tuple[bytes, int] | None = None  # a ping, and the last record that it vouches for
        self._returned = b""
        self._caught_up = False  # late news has gone out since the note was last saved
        broker.subscribe(f"{broker.root}/ping", self._on_ping)

    def sent_live(self, event: str, content: Mapping[str, object], connection: int) -> None:
        self._follow_connection()
        if event in _EVENTS and connection == self._connection:
            self._sent_live.add(_identity(content))

    def tend(self) -> None:
        self._follow_connection()
        # The door's loop raises the alarm for a store that fails.
        with suppress(StoreError):
            if self._awaited and self._awaited[0] == self._returned:
                self._told, self._awaited = self._awaited[1], None
                self._store.jot(_NOTE, self._told)
                # A power cut then repeats one attempt at most, never a backlog.
                if self._caught_up:
                    self._caught_up = False
                    self._store.flush()
            if self._connection and not self._awaited and time.monotonic() >= self._due_s:
                self._send(list(islice(self._store.entries(after=self._told), _BATCH)))

    def _follow_connection(self) -> None:
        if self._broker.connections != self._connection:
            self._connection, self._awaited, self._due_s = self._broker.connections, None, 0.0
            self._connected_s = time.monotonic()
            self._sent_live.clear()

    def _send(self, entries: list[Entry]) -> None:
        news = [late for entry in entries if (late := late_news(entry.body, with_scores=self._with_scores))]
        if not news:
            self._told = entries[-1].number if entries else self._told
            return
        missed = [late for late in news if _identity(dict(late)) not in self._sent_live]
        if missed and time.monotonic() < self._connected_s + SETTLE_S:
            self._due_s = self._connected_s + SETTLE_S
            return
        for late in missed:
            topic = "late/decision" if isinstance(late, Verdict) else "late/lock"
            if not self._broker.send(f"{self._broker.root}/{topic}", late.model_dump_json().encode()):
                self._due_s = float("inf")  # until the next connection
                return
        self._caught_up |= bool(missed)
        self._sent_live.difference_update(_identity(dict(late)) for late in news)
        self._awaited = secrets.token_hex(8).encode(), entries[-1].number
        self._broker.send(f"{self._broker.root}/ping", self._awaited[0])

    def _on_ping(self, message: Message) -> None:
        if (awaited := self._awaited) and message.payload == awaited[0]:
            self._returned = message.payload


def late_news(body: str, *, with_scores: bool = True) -> Verdict | LateLockNews | None:
    """What an audit record tells the public, if anything. Finding damage is left to `audit verify`."""
    with suppress(ValueError, KeyError, TypeError):
        record = json.loads(body)
        if record["event"] == "lock":
            return LateLockNews.model_validate(record)
        if record["event"] == "decision":
            scores = record.get("scores") if with_scores else None
            return Verdict.model_validate(
                record | {"granted": record["reason"] == Reason.GRANTED, "scores": scores}
            )
    return None


def _identity(content: Mapping[str, object]) -> tuple[object, ...]:
    return content["attempt"], content.get("outcome")
