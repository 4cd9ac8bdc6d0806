"""Enrolments at doors, which take a minute each and so run beside the pages that show them."""

import logging
import secrets
import threading
from dataclasses import dataclass, field

from doorward.errors import DoorwardError
from doorward_trainer.console.desk import Desk
from doorward_trainer.console.site_view import Listed, listing

_REMEMBERED = 100

log = logging.getLogger(__name__)


@dataclass
class Enrolment:
    key: str  # of the person; it becomes their id once they are enrolled
    door: str
    progress: str = "Asking the door."
    fault: str | None = None
    finished: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class Enrolments:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._all: dict[str, Enrolment] = {}
        self._starting = threading.Lock()

    def find(self, enrolment_id: str) -> Enrolment | None:
        return self._all.get(enrolment_id)

    def start(self, who: Listed, door: str, by: str, *, lookalike: bool) -> Enrolment:
        with self._starting:
            if any(
                not each.finished and (each.door == door or each.key == who.key)
                for each in self._all.values()
            ):
                raise DoorwardError("That door or person is in another enrolment. Wait until it ends.")
            enrolment = Enrolment(who.key, door)
            self._all = dict([*self._all.items(), (enrolment.id, enrolment)][-_REMEMBERED:])
        threading.Thread(target=self._run, args=(enrolment, who, by, lookalike), daemon=True).start()
        return enrolment

    def _run(self, enrolment: Enrolment, who: Listed, by: str, lookalike: bool) -> None:
        try:
            self._enrol(enrolment, who, by, lookalike)
        except DoorwardError as error:
            enrolment.fault = str(error)
        except Exception:
            log.exception("The enrolment at %r failed.", enrolment.door)
            enrolment.fault = "The enrolment failed. The console's terminal has the error."
        enrolment.finished = True

    def _enrol(self, enrolment: Enrolment, who: Listed, by: str, lookalike: bool) -> None:
        from doorward_trainer.site.enrolment import add_clips, enrol  # It loads the networks' runtimes.

        def report(text: str) -> None:
            enrolment.progress = text

        desk = self._desk
        clips = desk.fleet.record(desk.keys(), enrolment.door, by, pace=who.member.pace, progress=report)
        report("Making the templates.")
        with desk.changing(by) as site:
            now = listing(site.state).get(who.key)
            if now is None:
                raise DoorwardError("That person was removed or renamed meanwhile. Nothing was kept.")
            if now.person:
                add_clips(site, now.key, clips, lookalike=lookalike)
            else:
                enrolment.key = enrol(site, now.member, clips, lookalike=lookalike)
