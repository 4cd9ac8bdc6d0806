"""What `site.json` holds. Replacing that one file is what makes any change to a site take effect."""

import re
import secrets
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime, Field

from doorward.errors import DoorwardError
from doorward.formats.protocol import DoorKeys
from doorward.formats.roster import Member, RandomId, Roster, Serial, SiteRules
from doorward.formats.signing import Record
from doorward.media import Words

STATE_FILE = "site.json"

ClipKind = Literal["video", "sound", "photo"]


class Consent(Record):
    given_at: AwareDatetime
    statement: str


class StoredClip(Record):
    file: RandomId  # in the vault
    sha256: str
    kind: ClipKind
    words: Words
    added_at: AwareDatetime


class Person(Record):
    member: Member
    consent: Consent
    clips: tuple[StoredClip, ...]
    template: RandomId  # a file in the vault, made with the site's present models
    previous_template: RandomId | None = None  # the same for its previous models


class DoorRecord(Record):
    id: RandomId  # tells a door from an earlier one of its name
    pairing_secret: str = Field(default="", repr=False)  # until it is paired
    keys: DoorKeys | None = None
    on_previous: bool = False  # it has not been given the site's newest models yet


class SiteState(Record):
    version: Literal[1] = 1
    site: RandomId
    serial: Serial
    issued_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    rules: SiteRules
    models: RandomId  # a folder under models/, with the pack and the networks
    people: dict[RandomId, Person]
    removed: tuple[RandomId, ...]
    last_removal: int = 0  # a serial
    previous_models: RandomId | None = None  # what `rollback` returns to
    doors: dict[str, DoorRecord] = Field(default_factory=dict)
    retired: dict[RandomId, str] = Field(default_factory=dict)  # doors' names
    # Imported people, whose rules wait for their enrolment. No door knows of them.
    invited: tuple[Member, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = site_file(folder)
        return cls._parsed(path.read_bytes(), str(path))

    @classmethod
    @lru_cache(maxsize=1)
    def _parsed(cls, content: bytes, source: str) -> Self:
        """One command may read the file several times, and a thousand people are slow to check."""
        return cls.from_json(content, source)

    def roster(self) -> Roster:
        return Roster.checked(
            site=self.site,
            serial=self.serial,
            issued_at=self.issued_at,
            rules=self.rules,
            members={person_id: person.member for person_id, person in self.people.items()},
            removed=self.removed,
        )

    @property
    def previous_in_use(self) -> bool:
        return any(door.on_previous for door in self.doors.values())

    def door(self, name: str) -> str:
        """Return the name as the site spells it."""
        if (name := unicodedata.normalize("NFC", name)) not in self.doors:
            raise DoorwardError(f"There is no door {name!r}. `doorward door list` names them.")
        return name

    def with_doors_on(self, names: Iterable[str], *, previous: bool) -> Self:
        moved = {name: self.doors[name].changed(on_previous=previous) for name in map(self.door, names)}
        return self.changed(doors=self.doors | moved)

    def with_person(self, person_id: str, person: Person) -> Self:
        return self.without_invitation(person.member.name).changed(people=self.people | {person_id: person})

    def invitation(self, name: str) -> Member | None:
        return next((member for member in self.invited if folded(member.name) == folded(name)), None)

    def newcomer(self, name: str) -> Member:
        """The rules that someone enrols with. A slip in the name must not turn limits into every door."""
        if member := self.invitation(name):
            return member
        skeleton = skeleton_of(name)
        if other := next((each for each in self.invited if skeleton_of(each.name) == skeleton), None):
            raise DoorwardError(
                f"{name!r} looks like {other.name!r}, whose rules wait for their enrolment. "
                "Spell it the same, or import both if they are two people."
            )
        return Member.checked(name=name)

    def without_invitation(self, name: str) -> Self:
        gone = self.invitation(name)
        return self.changed(invited=tuple(member for member in self.invited if member is not gone))

    def with_group(self, group: str, doors: tuple[str, ...]) -> Self:
        return self.changed(rules=self.rules.changed(group_doors=self.rules.group_doors | {group: doors}))

    def without_group(self, group: str) -> Self:
        """Its members leave it, so that a later group of the same name starts empty."""
        self._check_groups([group])
        people = {
            key: person.changed(
                member=person.member.changed(
                    groups=tuple(each for each in person.member.groups if each != group)
                )
            )
            for key, person in self.people.items()
        }
        others = {name: doors for name, doors in self.rules.group_doors.items() if name != group}
        invited = tuple(
            member.changed(groups=tuple(each for each in member.groups if each != group))
            for member in self.invited
        )
        return self.changed(people=people, invited=invited, rules=self.rules.changed(group_doors=others))

    def find(self, name_or_id: str) -> str:
        """Return a person's id."""
        person_id = name_or_id if name_or_id in self.people else self._named(name_or_id)
        if person_id is None:
            raise DoorwardError(
                f"Nobody called {name_or_id!r} is enrolled. `doorward people` lists everyone."
            )
        return person_id

    def check_member(self, member: Member, person_id: str | None = None) -> None:
        """Raise DoorwardError if these rules clash with the rest of the site."""
        if self._named(member.name) not in (None, person_id):
            raise DoorwardError(
                f"{member.name} is already enrolled. Give them more recordings with `doorward enrol --add`, "
                "or give a namesake a name that differs."
            )
        self._check_groups(member.groups)
        # Someone new takes over the invitation of their name.
        invitation = self.invitation(member.name)
        if invitation and person_id:
            raise DoorwardError(
                f"There is already a {invitation.name}, who has not enrolled yet. "
                "Give a namesake a name that differs."
            )
        enrolled = (person.member for key, person in self.people.items() if key != person_id)
        for other in (*enrolled, *(each for each in self.invited if each is not invitation)):
            if shared := set(other.codes) & set(member.codes):
                raise DoorwardError(f"The code {min(shared)} belongs to {other.name}. Give each their own.")

    def _check_groups(self, groups: Iterable[str]) -> None:
        if unknown := set(groups) - self.rules.group_doors.keys():
            raise DoorwardError(f"There is no group {min(unknown)!r}. Make it with `doorward group`.")

    def _named(self, name: str) -> str | None:
        matches = (key for key, person in self.people.items() if folded(person.member.name) == folded(name))
        return next(matches, None)


def site_file(folder: Path) -> Path:
    if not (path := folder / STATE_FILE).is_file():
        raise DoorwardError(f"{folder} is not a site. Make one with `doorward init`, or name it with --site.")
    return path


def random_id() -> str:
    return secrets.token_hex(8)


def folded(name: str) -> str:
    """What two spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def skeleton_of(name: str) -> frozenset[str]:
    """A name's words, without their order, accents or punctuation."""
    letters = (
        each for each in unicodedata.normalize("NFKD", folded(name)) if not unicodedata.combining(each)
    )
    return frozenset(re.findall(r"\w+", "".join(letters)))
