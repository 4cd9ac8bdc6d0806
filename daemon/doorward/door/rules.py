"""Whether the roster admits a person at a door at a moment. Pure."""

import unicodedata
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from doorward.door.clock import Moment
from doorward.formats.roster import Hours, Member, Roster
from doorward.reasons import Reason

# The operator's clock, which dates the roster, may run a little ahead of ours.
_CLOCK_SLACK = timedelta(minutes=10)


def refusal(roster: Roster, door: str, now: Moment, person: str) -> Reason | None:
    member = roster.members.get(person)
    if member is None:
        return Reason.NOT_ENROLLED
    if member.suspended or not _has_door(roster, member, door):
        return Reason.NOT_PERMITTED
    if is_stale(roster, now):
        return Reason.ROSTER_STALE
    if not (member.hours or member.first_day or member.last_day):
        return None
    if not clock_is_trusted(roster, now):
        return Reason.CLOCK_UNTRUSTED
    return _timed_refusal(member, now.time.astimezone(ZoneInfo(roster.rules.time_zone)))


def claimed_person(roster: Roster, claim: str) -> str:
    """The holder of a card or keypad code. An unknown claim stays a claim, on nobody: it is no search."""
    return next((person for person, member in roster.members.items() if claim in member.codes), claim)


def clock_is_trusted(roster: Roster, now: Moment) -> bool:
    """A clock that reads earlier than the roster's date is wrong, whatever it says of itself."""
    return now.trusted and roster.issued_at - now.time <= _CLOCK_SLACK


def is_stale(roster: Roster, now: Moment) -> bool:
    """An unsynchronised clock runs late, so it can show that a roster is too old, though not at once."""
    limit_days = roster.rules.max_age_days
    return limit_days is not None and now.time - roster.issued_at > timedelta(days=limit_days)


def _has_door(roster: Roster, member: Member, door: str) -> bool:
    if member.doors == "all":
        return True
    door = unicodedata.normalize("NFC", door)
    return door in member.doors or any(door in roster.rules.group_doors.get(g, ()) for g in member.groups)


def _timed_refusal(member: Member, local: datetime) -> Reason | None:
    if member.last_day and local.date() > member.last_day:
        return Reason.PASS_EXPIRED
    if member.first_day and local.date() < member.first_day:
        return Reason.OUTSIDE_HOURS
    if member.hours and not any(_within(hours, local) for hours in member.hours):
        return Reason.OUTSIDE_HOURS
    return None


def _within(hours: Hours, local: datetime) -> bool:
    day, clock = local.weekday(), local.time()
    if hours.start < hours.end:
        return day in hours.days and hours.start <= clock < hours.end
    began_today = day in hours.days and clock >= hours.start
    return began_today or ((day - 1) % 7 in hours.days and clock < hours.end)
