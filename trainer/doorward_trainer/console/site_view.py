"""A site as it is now, for programs that run while other commands change it."""

import hashlib
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from doorward.formats.roster import Member
from doorward_trainer.records.search import names_of
from doorward_trainer.site.state import STATE_FILE, Person, SiteState, folded


@dataclass(frozen=True)
class Listed:
    key: str  # a person's id, or a stand-in for someone who has none yet
    member: Member
    person: Person | None  # None: not enrolled yet


def listing(state: SiteState) -> dict[str, Listed]:
    """Everyone by their key, in the order of their names."""
    everyone = [Listed(key, person.member, person) for key, person in state.people.items()]
    everyone += [Listed(invitation_key(state, member), member, None) for member in state.invited]
    return {each.key: each for each in sorted(everyone, key=lambda each: folded(each.member.name))}


def invitation_key(state: SiteState, member: Member) -> str:
    return "new-" + hashlib.sha256(f"{state.site}{folded(member.name)}".encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Snapshot:
    stamp: tuple[int, int]
    state: SiteState

    @cached_property
    def people(self) -> dict[str, Listed]:
        return listing(self.state)

    @cached_property
    def names(self) -> dict[str, str]:
        return names_of(self.state)


class SiteView:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._reading = threading.Lock()
        self._snapshot = Snapshot(self._stamp(), SiteState.read(folder))

    def now(self) -> Snapshot:
        with self._reading:
            if (stamp := self._stamp()) != self._snapshot.stamp:
                self._snapshot = Snapshot(stamp, SiteState.read(self.folder))
            return self._snapshot

    def _stamp(self) -> tuple[int, int]:
        try:
            status = (self.folder / STATE_FILE).stat()
        except OSError:
            return 0, 0  # Reading it then explains the fault.
        return status.st_ino, status.st_mtime_ns
