"""One attempt, from the trigger to the lock: prompt, listen, judge, decide, log, unlock, tell."""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from doorward.door import policy, reports, rules
from doorward.door.clock import Clock
from doorward.door.gate import Gate
from doorward.door.listening import ANSWER_WITHIN_S, listen
from doorward.door.policy import Decision
from doorward.door.ports import Lock, LockOutcome, Panel, Publisher, Requests, SensorError, Sensors, Trigger
from doorward.door.releases import ActiveRelease
from doorward.door.store import Store, StoreError
from doorward.reasons import Reason
from doorward.settings.door import DoorSettings
from doorward.verify.evidence import Evidence

# From the last sample to the decision. After that, the person may no longer be the one at the door.
EVIDENCE_LIFE_S = 3.0
# From the decision to the command.
GRANT_LIFE_S = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    settings: DoorSettings
    clock: Clock
    store: Store
    gate: Gate
    release: ActiveRelease
    sensors: Sensors
    requests: Requests
    publisher: Publisher
    panels: Sequence[Panel]
    lock: Lock | None  # None: watch only
    heartbeat: Callable[[], None]


def report_lock(parts: Parts, attempt: str, outcome: LockOutcome) -> None:
    log.info("Attempt %s: lock %s.", attempt, outcome)
    details = {"attempt": attempt, "outcome": outcome}
    # The store raises its own alarm, and what the lock did is news whether or not it is logged.
    with suppress(StoreError):
        parts.store.write("lock", details)
    parts.publisher.event("lock", details)


class Attempt:
    def __init__(self, parts: Parts, trigger: Trigger) -> None:
        self.id = secrets.token_hex(8)
        self._parts = parts
        self._trigger = trigger
        self._evidence: Evidence | None = None
        self._prompted = False
        self._answered = False

    def run(self, pace: float, meanwhile: Callable[[], None]) -> Decision:
        """`meanwhile` is called for each frame and block of sound."""
        try:
            decision = self._examine(pace, meanwhile)
        except SensorError as error:
            log.error("%s", error)
            decision = Decision(error.reason)
        except Exception:
            log.exception("Attempt %s failed.", self.id)
            decision = Decision(Reason.INTERNAL_ERROR)
        return self.conclude(decision)

    def conclude(self, decision: Decision) -> Decision:
        parts = self._parts
        deadline_s = time.monotonic() + GRANT_LIFE_S
        if self._prompted:
            recognised = decision.person is not None
            parts.gate.settle(granted=decision.granted, recognised=recognised, answered=self._answered)
        try:
            stamp = self._log(decision)
        except StoreError as error:
            log.error("%s", error)
            stamp = parts.clock.now().time.isoformat(timespec="milliseconds")
            decision = replace(decision, reason=Reason.INTERNAL_ERROR) if decision.granted else decision
        outcome = None
        if decision.granted:
            outcome = parts.lock.unlock(self.id, deadline_s) if parts.lock else LockOutcome.WATCH_ONLY
        self._tell(decision, stamp, outcome)
        return decision

    def _examine(self, pace: float, meanwhile: Callable[[], None]) -> Decision:
        parts, claim = self._parts, self._trigger.claim
        words = parts.gate.draw_prompt()
        self._prompted = True
        parts.store.write("prompt", {"attempt": self.id, "trigger": self._trigger.source}, parts.gate.notes())
        take = parts.release.verifier.start(words)
        # Listening starts only when the panels are done, so the door never hears itself.
        for panel in parts.panels:
            panel.prompt(words, pace)
        with parts.sensors.listening(self.id) as captured:
            prompt = {"attempt": self.id, "digits": words, "answer_within_s": ANSWER_WITHIN_S * pace}
            parts.publisher.event("prompt", prompt)
            captured_s = listen(captured, take, pace, meanwhile)
        self._answered = take.speaking_started
        self._evidence = parts.release.verifier.judge(take.finish(), () if claim is None else (claim,))
        decision = self._decide(self._evidence)
        if decision.granted and (captured_s is None or time.monotonic() - captured_s > EVIDENCE_LIFE_S):
            return replace(decision, reason=Reason.TOO_LATE)
        return decision

    def _decide(self, evidence: Evidence) -> Decision:
        parts = self._parts
        roster = parts.release.roster
        decision = policy.decide(
            evidence,
            claim=self._trigger.claim,
            rules=partial(rules.refusal, roster, parts.settings.door, parts.clock.now()),
            false_accept_rate=roster.rules.false_accept_rate,
        )
        if decision.person is not None and decision.person not in roster.members:
            return Decision(Reason.NOT_ENROLLED)  # removed, though an old model still knows them
        parts.gate.refresh(parts.requests.next_inhibit())
        if decision.granted and parts.gate.inhibited:
            return replace(decision, reason=Reason.INHIBITED)
        return decision

    def _log(self, decision: Decision) -> str:
        parts = self._parts
        log.info("Attempt %s: %s.", self.id, decision.reason)
        details: dict[str, object] = {
            "attempt": self.id,
            "reason": decision.reason,
            "person": decision.person,
        }
        details |= {"claimed": self._trigger.claim is not None, **parts.release.serials}
        if decision.person is not None:
            details["scores"] = reports.measurements(decision, None, with_scores=True)["scores"]
        return parts.store.write("decision", details, parts.gate.notes())

    def _tell(self, decision: Decision, stamp: str, outcome: LockOutcome | None) -> None:
        parts, shown = self._parts, self._parts.settings.scores
        message = reports.message(parts.settings.messages, decision.reason, outcome)
        with_scores = shown == "all" or (shown == "recognised" and decision.person is not None)
        # A trigger from before the decision was meant for this attempt.
        parts.requests.discard_trigger()
        summary = {"attempt": self.id, "time": stamp, "granted": decision.granted, "reason": decision.reason}
        measurements = reports.measurements(decision, self._evidence, with_scores=with_scores)
        parts.publisher.event(
            "decision", {**summary, "person": decision.person, "message": message, **measurements}
        )
        if outcome:
            report_lock(parts, self.id, outcome)
        for panel in reversed(parts.panels):
            panel.result(message, opened=outcome is LockOutcome.SENT)
