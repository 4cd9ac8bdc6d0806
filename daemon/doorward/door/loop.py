"""The one loop that owns the door: it tends the parts, and runs one attempt at a time."""

import logging
import time

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.door import rules
from doorward.door.attempt import Attempt, Parts, report_lock
from doorward.door.audit import AuditHead
from doorward.door.policy import Decision
from doorward.door.ports import SensorError, Trigger
from doorward.door.remote import Remote
from doorward.door.store import StoreError
from doorward.reasons import Reason

TICK_S = 0.1
# A door that is not prompting answers this seldom, so that a flood of triggers cannot wear out its disk.
REFUSAL_INTERVAL_S = 10.0
SLOW_RETRY_WITHIN_S = 60.0
PRUNE_INTERVAL_S = 60.0

log = logging.getLogger(__name__)


class Door:
    def __init__(self, parts: Parts, key: Ed25519PrivateKey, remote: Remote | None) -> None:
        self._parts = parts
        self._remote = remote
        self._key = key
        self._alarms: set[str] = set()
        self._store_fault: str | None = None
        self._published: object = None
        self._signed_number = 0
        self._prune_due_s = 0.0
        self._quiet_until_s: dict[Reason, float] = {}
        self._retry_pace, self._retry_until_s = 1.0, 0.0

    def step(self) -> None:
        """Return after one attempt, or after a tick without one."""
        parts = self._parts
        self._tend()
        if self._remote:
            self._remote.serve(self._publish)
        state = self._state()
        self._publish(state)
        if state == "waiting":
            time.sleep(TICK_S)  # The trigger is held, so that a resident need not press again.
        elif trigger := parts.requests.next_trigger(TICK_S):
            self._tend()
            if reason := self._obstacle():
                self._refuse(trigger, reason)
            else:
                self._attempt(trigger)

    def _obstacle(self) -> Reason | None:
        parts = self._parts
        if parts.gate.inhibited:
            return Reason.INHIBITED
        if parts.release.model is None:
            return Reason.NO_RELEASE
        if parts.gate.throttle.paused:
            return Reason.PAUSED
        try:
            parts.sensors.wait_until_ready()
        except SensorError as error:
            return error.reason
        return None

    def _attempt(self, trigger: Trigger) -> None:
        parts = self._parts
        members = parts.release.roster.members
        if trigger.claim is not None:
            trigger = Trigger(trigger.source, rules.claimed_person(parts.release.roster, trigger.claim))
        claimed = members.get(trigger.claim or "")
        retry_pace = self._retry_pace if time.monotonic() < self._retry_until_s else 1.0
        self._publish("listening")
        with parts.release.in_use():
            decision = Attempt(parts, trigger).run(
                max(parts.settings.pace, claimed.pace if claimed else retry_pace),
                self._remote.keep_alive if self._remote else parts.heartbeat,
            )
        # Without a claim, the first try is the only clue that someone who needs more time is here.
        likeliest = members.get(decision.candidate.person) if decision.candidate else None
        self._retry_pace = likeliest.pace if likeliest and not decision.granted else 1.0
        self._retry_until_s = time.monotonic() + SLOW_RETRY_WITHIN_S

    def _refuse(self, trigger: Trigger, reason: Reason) -> None:
        if time.monotonic() < self._quiet_until_s.get(reason, 0.0):
            time.sleep(TICK_S)
            return
        self._quiet_until_s[reason] = time.monotonic() + REFUSAL_INTERVAL_S
        Attempt(self._parts, trigger).conclude(Decision(reason))

    def _tend(self) -> None:
        parts = self._parts
        alarms = parts.sensors.tend()
        parts.heartbeat()
        if parts.lock:
            for attempt, outcome in parts.lock.outcomes():
                report_lock(parts, attempt, outcome)
            alarms |= parts.lock.alarms()
        self._tend_store()
        now, roster = parts.clock.now(), parts.release.roster
        conditions = {
            "audit-unwritable": self._store_fault is not None,
            "no-release": parts.release.model is None,
            "release-refused": parts.release.fault is not None,
            "clock-untrusted": not rules.clock_is_trusted(roster, now),
            "roster-stale": rules.is_stale(roster, now),
        }
        alarms |= {alarm for alarm, holds in conditions.items() if holds} | parts.store.alarms()
        alarms = alarms.union(*(panel.alarms() for panel in parts.panels))
        for alarm in sorted(alarms ^ self._alarms):
            log.warning("Alarm %s: %s.", "raised" if alarm in alarms else "cleared", alarm)
        self._alarms = alarms

    def _tend_store(self) -> None:
        parts = self._parts
        try:
            parts.release.refresh()
            parts.gate.refresh(parts.requests.next_inhibit())
            if time.monotonic() >= self._prune_due_s:
                self._prune_due_s = time.monotonic() + PRUNE_INTERVAL_S
                if parts.store.is_overdue():
                    parts.store.write("prune", {})
            if (head := parts.store.head()) and head.number != self._signed_number:
                signed = AuditHead(door=parts.settings.door, number=head.number, hash=head.hash).sign(
                    self._key
                )
                parts.publisher.retain("audit/head", signed)
                self._signed_number = head.number
            self._store_fault = None
        except StoreError as error:
            if str(error) != self._store_fault:
                log.error("%s", error)
            self._store_fault = str(error)

    def _state(self) -> str:
        throttle = self._parts.gate.throttle
        if self._parts.gate.inhibited:
            return "inhibited"
        if throttle.paused:
            return "paused"
        return "waiting" if throttle.wait_s else "ready"

    def _publish(self, state: str) -> None:
        parts = self._parts
        content = {"state": state, "alarms": sorted(self._alarms), "watch_only": parts.lock is None}
        content |= parts.release.serials
        if content != self._published:
            self._published = content
            wait_s = round(parts.gate.throttle.wait_s, 1)
            parts.publisher.retain("state", content | {"wait_s": wait_s})
