"""Carrying out the site's commands, whose signature and nonce the link has checked."""

import logging
import time
from collections.abc import Callable

from doorward.door import audit
from doorward.door.attempt import GRANT_LIFE_S, Parts, report_lock
from doorward.door.enrolling import Film, Sitting
from doorward.door.gate import clear_pause
from doorward.door.ports import LockOutcome, Order, Orders
from doorward.errors import DoorwardError
from doorward.formats.release import ROSTER_FILE

# How long a command may wait for the door's loop. An unlock waits only while the door is speaking.
UNLOCK_LIFE_S = 5.0
ORDER_LIFE_S = 45.0

log = logging.getLogger(__name__)


class Remote:
    def __init__(self, parts: Parts, orders: Orders, film: Film) -> None:
        self._parts = parts
        self._orders = orders
        self._film = film

    def serve_unlock(self) -> None:
        """Quick enough to be called during an attempt."""
        if order := self._orders.next_unlock():
            self._answer(order, UNLOCK_LIFE_S, lambda: self._unlock(order))

    def serve(self, show_state: Callable[[str], None]) -> None:
        self.serve_unlock()
        if order := self._orders.next_other():
            self._answer(order, ORDER_LIFE_S, lambda: self._carry_out(order, show_state))

    def _answer(self, order: Order, life_s: float, work: Callable[[], bytes]) -> None:
        try:
            if time.monotonic() - order.received_s > life_s:
                raise DoorwardError("The door was busy, and did nothing. Try again.")
            order.reply("done", work())
        except DoorwardError as error:
            order.reply("refused", str(error).encode())
        except Exception:
            log.exception("The command %s failed.", order.command.action)
            order.reply("refused", b"The door failed to do that. Its log says why.")

    def _unlock(self, order: Order) -> bytes:
        parts, attempt = self._parts, order.command.request
        parts.gate.refresh(parts.requests.next_inhibit())
        deadline_s = time.monotonic() + GRANT_LIFE_S
        refusal = {"reason": "inhibited"} if parts.gate.inhibited else {}
        parts.store.write("remote-unlock", {"attempt": attempt, "by": order.by, **refusal})
        if refusal:
            raise DoorwardError("The door is inhibited, and opens for nobody. Switch that off first.")
        outcome = parts.lock.unlock(attempt, deadline_s) if parts.lock else LockOutcome.WATCH_ONLY
        report_lock(parts, attempt, outcome)
        return f"{attempt} {outcome}".encode()

    def _carry_out(self, order: Order, show_state: Callable[[str], None]) -> bytes:
        parts = self._parts
        match order.command.action:
            case "resume":
                clear_pause(parts.store, by=order.by)
            case "audit":
                return audit.answer_query(parts.store, order.command.query)
            case "roster":
                path = parts.release.folder / ROSTER_FILE
                return path.read_bytes() if path.exists() else b""
            case "enrol":
                show_state("enrolling")
                try:
                    with parts.release.in_use():
                        Sitting(parts, order, self._film, self.keep_alive).run()
                finally:
                    parts.requests.discard_trigger()
        return b""

    def keep_alive(self) -> None:
        """What must go on while the door listens."""
        self._parts.heartbeat()
        self.serve_unlock()
