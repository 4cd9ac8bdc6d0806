from datetime import UTC, date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.door.clock import Moment
from doorward.door.rules import refusal
from doorward.formats.roster import Hours, Member, Roster, SiteRules

ADA = "a" * 16
ISSUED = datetime(2026, 1, 1, tzinfo=UTC)
TUESDAYS = (Hours(days=(1,), start=time(9), end=time(12)),)
SUNDAY_NIGHTS = (Hours(days=(6,), start=time(22), end=time(6)),)


def verdict(when="2026-06-02 08:00", *, trusted=True, max_age_days=None, person=ADA, **member):
    rules = SiteRules(
        false_accept_rate=1e-4,
        time_zone="Europe/Zurich",
        max_age_days=max_age_days,
        group_doors={"staff": ("caf\u00e9",), "guests": ("shed",)},
    )
    members = {ADA: Member(name="Ada", **member)}
    roster = Roster(site="5" * 16, serial=1, issued_at=ISSUED, rules=rules, members=members)
    return refusal(roster, "cafe\u0301", Moment(datetime.fromisoformat(f"{when}Z"), trusted), person)


@pytest.mark.parametrize(
    ("given_", "reason"),
    [
        ({}, None),
        ({"person": "b" * 16}, "not-enrolled"),
        ({"suspended": True}, "not-permitted"),
        ({"doors": ("caf\u00e9",)}, None),
        ({"doors": ("shed",)}, "not-permitted"),
        ({"doors": (), "groups": ("guests", "staff")}, None),
        ({"doors": (), "groups": ("guests", "unknown")}, "not-permitted"),
        ({"trusted": False}, None),
        ({"trusted": False, "hours": TUESDAYS}, "clock-untrusted"),
        ({"trusted": False, "last_day": date(2030, 1, 1)}, "clock-untrusted"),
        ({"when": "2025-01-01 00:00", "last_day": date(2025, 6, 1)}, "clock-untrusted"),
        ({"when": "1970-01-01 00:00", "max_age_days": 1}, None),
        ({"max_age_days": 30}, "roster-stale"),
        ({"first_day": date(2026, 6, 3)}, "outside-hours"),
        # Times are UTC, and Zurich is two hours ahead in summer and one in winter.
        ({"when": "2026-06-02 21:59", "last_day": date(2026, 6, 2)}, None),
        ({"when": "2026-06-02 22:00", "last_day": date(2026, 6, 2)}, "pass-expired"),
        ({"when": "2026-06-02 07:00", "hours": TUESDAYS}, None),
        ({"when": "2026-06-02 10:00", "hours": TUESDAYS}, "outside-hours"),
        ({"when": "2026-12-01 07:00", "hours": TUESDAYS}, "outside-hours"),
        ({"when": "2026-12-01 10:00", "hours": TUESDAYS}, None),
        ({"when": "2026-06-01 03:59", "hours": SUNDAY_NIGHTS}, None),
        ({"when": "2026-05-31 03:59", "hours": SUNDAY_NIGHTS}, "outside-hours"),
    ],
)
def test_rules(given_, reason):
    assert verdict(**given_) == reason


@given(st.integers(0, 6), st.integers(0, 23), st.integers(0, 23))
def test_a_weekly_span_admits_for_exactly_its_length(day, start, end):
    hours = (Hours(days=(day,), start=time(start), end=time(end)),)
    week = [datetime(2026, 6, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(168)]
    assert sum(verdict(f"{when:%F %R}", hours=hours) is None for when in week) == ((end - start) % 24 or 24)
