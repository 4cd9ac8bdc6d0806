"""Rules as an operator types and reads them."""

import re
from datetime import time

from doorward.errors import DoorwardError
from doorward.formats.roster import Hours, Member
from doorward.media import DIGITS
from doorward_trainer.site.state import Person

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = f"(?:{'|'.join(DAYS)})"
_RUN = f"{_DAY}(?:-{_DAY})?"
_TIME = "(?:[01]?[0-9]|2[0-3]):[0-5][0-9]"
_HOURS = re.compile(f"(daily|{_RUN}(?:,{_RUN})*)(?: +({_TIME})-({_TIME}|24:00))?")


def parse_hours(text: str) -> Hours:
    """Read `mon-fri 08:00-18:00`, `tue,thu 9:00-12:30`, `daily 22:00-06:00` or, for whole days, `sat-sun`."""
    match = _HOURS.fullmatch(text.strip().lower())
    if not match:
        raise DoorwardError(f"Cannot read --hours {text!r}. Write it as 'mon-fri 08:00-18:00' or 'sat,sun'.")
    days: set[int] = set()
    for run in match[1].replace("daily", "mon-sun").split(","):
        first, last = DAYS.index(run[:3]), DAYS.index(run[-3:])
        days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    start, end = (_time_of_day(part or "0:00") for part in match.groups()[1:])
    if match[2] and start == end and match[3] != "24:00":
        raise DoorwardError(f"--hours {text!r} ends when it starts. For whole days, leave the times out.")
    return Hours(days=tuple(sorted(days)), start=start, end=end)


def describe_hours(hours: Hours) -> str:
    days = ",".join(DAYS[day] for day in hours.days) if len(hours.days) < 7 else "daily"
    return days if hours.start == hours.end == time() else f"{days} {hours.start:%H:%M}-{hours.end:%H:%M}"


def describe_rules(member: Member) -> str:
    places = ["all doors"] if member.doors == "all" else [f"door {door}" for door in member.doors]
    places += [f"group {group}" for group in member.groups]
    parts = [
        "SUSPENDED" if member.suspended else "",
        ", ".join(places) or "no door",
        " and ".join(map(describe_hours, member.hours)) or "any time",
        f"from {member.first_day}" if member.first_day else "",
        f"until {member.last_day}" if member.last_day else "",
        f"{member.pace:g} times as long to answer" if member.pace != 1 else "",
        ", ".join(f"code {code}" for code in member.codes),
    ]
    return "; ".join(filter(None, parts))


def liveness_warning(person: Person) -> str | None:
    """Say why the door will refuse someone whose lips it has not seen."""
    unseen = sorted(set(DIGITS).difference(*(clip.words for clip in person.clips if clip.kind == "video")))
    if not unseen:
        return None
    return (
        f"{person.member.name} cannot pass the door's liveness check until they add a video of saying "
        f"{' '.join(unseen)}. Use `doorward enrol --add`."
    )


def _time_of_day(text: str) -> time:
    hour, minute = map(int, text.split(":"))
    return time(hour % 24, minute)
