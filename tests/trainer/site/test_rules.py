from datetime import date, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.formats.roster import Hours, Member
from doorward_trainer.site.wording import describe_hours, parse_hours


def test_each_rule_reaches_the_release_and_leaves_the_others(office):
    office.run("rules", "Benedikt", "--door", "front", "--hours", "tue 9:00-12:30", "--until", "2030-06-30")
    shown = office.run("rules", "Benedikt", "--suspend", "--pace", "1.5", "--code", "17", "--rename", "Ben")
    assert office.members() == {
        "Ana Núñez": Member(name="Ana Núñez"),
        "Ben": Member(
            name="Ben",
            suspended=True,
            doors=("front",),
            hours=(Hours(days=(1,), start=time(9), end=time(12, 30)),),
            last_day=date(2030, 6, 30),
            codes=("17",),
            pace=1.5,
        ),
    }
    assert "SUSPENDED; door front; tue 09:00-12:30; until 2030-06-30" in shown

    cleared = [word for rule in ("doors", "hours", "until", "codes") for word in ("--clear", rule)]
    office.run("rules", "Ben", "--resume", "--pace", "1", *cleared)
    assert office.members()["Ben"] == Member(name="Ben")


def test_joining_a_group_narrows_access_and_losing_it_never_widens_it(office):
    office.run("group", "staff", "--door", "front", "--door", "store")
    office.run("rules", "Benedikt", "--group", "staff")
    assert office.release().roster.rules.group_doors == {"staff": ("front", "store")}
    assert office.members()["Benedikt"] == Member(name="Benedikt", doors=(), groups=("staff",))
    office.run("group", "staff", "--delete")
    assert office.members()["Benedikt"] == Member(name="Benedikt", doors=())
    assert "Benedikt: no door" in office.run("people")


def test_the_sites_own_rules_reach_the_release(office):
    shown = office.run(
        "site", "--false-accepts", "1/100000", "--time-zone", "Asia/Tokyo", "--max-roster-age", 7
    )
    rules = office.release().roster.rules
    assert (rules.false_accept_rate, rules.time_zone, rules.max_age_days) == (1e-5, "Asia/Tokyo", 7)
    assert "1 in 100,000" in shown
    office.run("site", "--max-roster-age", 0)
    assert office.release().roster.rules.max_age_days is None


def test_looking_changes_nothing(office):
    before = office.files()
    assert "all doors; any time" in office.run("rules", "ANA  NU\u0301ÑEZ")
    assert "2 enrolled" in office.run("site")
    assert office.files() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rules", "Benedikt", "--hours", "weekdays"), "--hours 'weekdays'"),
        (("rules", "Benedikt", "--hours", "mon 08:00-25:00"), "--hours"),
        (("rules", "Benedikt", "--hours", "mon 08:00-08:00"), "ends when it starts"),
        (("rules", "Benedikt", "--from", "2030-02-02", "--until", "2030-02-01"), "before the first"),
        (("rules", "Benedikt", "--group", "staf"), "no group 'staf'"),
        (("rules", "Benedikt", "--pace", "nan"), "pace"),
        (("rules", "Benedikt", "--rename", "ana núñez"), "already enrolled"),
        (("rules", "Benedikt", "--rename", "a\x1b[2J"), "control characters"),
        (("group", "staff"), "--door"),
        (("group", "staff", "--delete"), "no group"),
        (("site", "--false-accepts", "0.5"), "false_accept_rate"),
        (("site", "--false-accepts", "1/0"), "not a rate"),
        (("site", "--time-zone", "../etc"), "no time zone"),
        (("site", "--time-zone", "Europe"), "no time zone"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(office, arguments, message):
    assert message in office.refused(*arguments)


def test_a_code_cannot_be_given_twice(office):
    office.run("rules", "Benedikt", "--code", "17")
    assert "belongs to Benedikt" in office.refused("rules", "Ana Núñez", "--code", "17")
    # Before anyone is asked for consent, or recorded.
    assert "belongs to Benedikt" in office.refused("enrol", "Carla", "--code", "17")


def test_an_imported_person_keeps_their_name_and_code_until_they_enrol(office, tmp_path):
    (sheet := tmp_path / "people.csv").write_text("name,code,until\nCarla,42,2030-06-30\n")
    office.run("import", sheet)
    assert "not enrolled yet" in office.refused("rules", "Benedikt", "--rename", "carla")
    assert "belongs to Carla" in office.refused("rules", "Benedikt", "--code", "42")


@pytest.mark.parametrize(
    ("text", "days", "start", "end"),
    [
        ("Mon-Wed,fri 8:00-24:00", (0, 1, 2, 4), 8, 0),
        ("sat-mon", (0, 5, 6), 0, 0),
        ("daily 22:00-06:00", tuple(range(7)), 22, 6),
    ],
)
def test_hours_are_read_as_people_write_them(text, days, start, end):
    assert parse_hours(text) == Hours(days=days, start=time(start), end=time(end))


@given(
    st.sets(st.integers(0, 6), min_size=1),
    st.lists(st.integers(0, 1439), min_size=2, max_size=2, unique=True),
)
def test_hours_read_back_as_they_are_shown(days, minutes):
    start, end = (time(*divmod(minute, 60)) for minute in minutes)
    hours = Hours(days=tuple(sorted(days)), start=start, end=end)
    assert parse_hours(describe_hours(hours)) == hours


@pytest.mark.parametrize("typed", ["Jose Diaz", "Díaz, José"])
def test_a_slip_in_an_imported_name_does_not_enrol_them_without_their_limits(office, tmp_path, typed):
    (sheet := tmp_path / "people.csv").write_text("name,until\nJosé Díaz,2030-06-30\n", encoding="utf-8")
    office.run("import", sheet)
    assert "looks like 'José Díaz'" in office.refused("enrol", typed)
