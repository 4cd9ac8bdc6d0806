"""The roster: who may enter, where and when, and who has been removed for good."""

import unicodedata
from collections import Counter
from datetime import date, time
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, AwareDatetime, Field, StringConstraints, model_validator

from doorward.formats.signing import Record, SignedDocument

MAX_PEOPLE = 10_000


def _one_line_of_text(text: str) -> str:
    # Control codes and overrides of direction could disguise a name in a terminal, a log or a page.
    for character in text:
        is_control = unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        if is_control or unicodedata.bidirectional(character) in ("LRO", "RLO"):
            raise ValueError("must be one line of text, without control characters")
    return unicodedata.normalize("NFC", text)


def _known_time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"{name!r} is no time zone; give one such as Europe/Zurich") from error
    return name


def _without_offset(value: time) -> time:
    if value.tzinfo is not None:
        raise ValueError("must have no offset, since hours are in the site's time zone")
    return value


# Of a person or a site. It says nothing about them, so it is safe in paths, topics and the audit chain.
RandomId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100),
    AfterValidator(_one_line_of_text),
]
Serial = Annotated[int, Field(ge=1, lt=2**53)]
LocalTime = Annotated[time, AfterValidator(_without_offset)]


class Hours(Record):
    """A weekly span, from `start` up to but not including `end`, in the site's time zone."""

    days: tuple[Annotated[int, Field(ge=0, le=6)], ...] = Field(min_length=1, max_length=7)  # 0 is Monday
    start: LocalTime
    end: LocalTime  # at or before `start`: on the next day


class Member(Record):
    """One person's rules. All of them must admit the person."""

    name: Name
    suspended: bool = False
    # Their doors are these and those of their groups.
    doors: Literal["all"] | tuple[Name, ...] = "all"
    groups: tuple[Name, ...] = ()
    hours: tuple[Hours, ...] = Field(default=(), max_length=100)  # none: at any time
    # Both days are included, in the site's time zone.
    first_day: date | None = None
    last_day: date | None = None
    # What their card or keypad number reads as. A code only claims an identity; it proves nothing.
    codes: tuple[Name, ...] = Field(default=(), max_length=10)
    # How many times the door's usual time they get to answer.
    pace: float = Field(default=1.0, ge=1, le=4)

    @model_validator(mode="after")
    def _days_in_order(self) -> Self:
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError(f"the last day, {self.last_day}, is before the first, {self.first_day}")
        return self


class SiteRules(Record):
    """What holds for everyone."""

    false_accept_rate: float = Field(ge=1e-9, le=1e-2)  # per attempt
    time_zone: Annotated[str, AfterValidator(_known_time_zone)]
    # A door admits nobody once its roster was issued longer ago than this. None: no limit.
    max_age_days: float | None = Field(default=None, gt=0, le=36_500)
    group_doors: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)


class Roster(SignedDocument):
    KIND = "roster"
    VERSION = 1

    site: RandomId
    serial: Serial
    issued_at: AwareDatetime
    rules: SiteRules
    members: dict[RandomId, Member] = Field(max_length=MAX_PEOPLE)
    # Only ever grows, and outranks any model that still holds these people's templates.
    removed: tuple[RandomId, ...] = ()

    @model_validator(mode="after")
    def _removed_stay_out(self) -> Self:
        if returned := self.members.keys() & self.removed:
            raise ValueError(f"{min(returned)} was removed, and cannot be a member")
        return self

    @model_validator(mode="after")
    def _codes_name_one_person(self) -> Self:
        holders = Counter(code for member in self.members.values() for code in set(member.codes))
        if shared := [code for code, count in holders.items() if count > 1]:
            raise ValueError(f"the code {shared[0]} belongs to two people")
        return self
