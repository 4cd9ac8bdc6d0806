from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.errors import DoorwardError
from doorward.spreadsheet import encode_csv
from doorward_trainer.importing import cells
from doorward_trainer.importing.plan import plan_import
from doorward_trainer.site.state import SiteState
from doorward_trainer.site.wording import describe_rules
from tests.trainer.records.logs import person, state_of
from tests.trainer.site.conftest import office, tracking_networks  # noqa: F401

ADA = "a" * 16
RULES = {"doors": ("front",), "last_day": date(2030, 1, 31), "codes": ("0042",), "suspended": True}
STATE = state_of({ADA: person("Ada Núñez", **RULES)}, group_doors={"staff": ("front", "lab, north")})


@pytest.fixture
def plan(tmp_path):
    def of(text, **options):
        (tmp_path / "people.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return plan_import(STATE, tmp_path / "people.csv", **options)

    return of


@pytest.mark.parametrize(
    ("heading", "cell", "rules"),
    [
        ("doors", "Front; LAB, north", "door front, door lab, north; any time"),
        ("Door", "front, back", "door front, door back; any time"),
        ("doors", "none", "no door; any time"),
        ("Group", "Staff", "group staff; any time"),
        (
            "hours",
            "Mon\u2013Fri 8:00 - 18:00; sat, sun",
            "all doors; mon,tue,wed,thu,fri 08:00-18:00 and sat,sun",
        ),
        ("Valid_Until", "03.06.2030", "all doors; any time; until 2030-06-03"),
        ("until", "6/30/2030", "all doors; any time; until 2030-06-30"),
        ("from", "2030-06-01 00:00:00", "all doors; any time; from 2030-06-01"),
        ("from", "1 Jun 2030", "all doors; any time; from 2030-06-01"),
        ("codes", "0007; 12", "all doors; any time; code 0007, code 12"),
        ("pace", "1,5", "all doors; any time; 1.5 times as long to answer"),
        ("suspended", "TRUE", "SUSPENDED; all doors; any time"),
    ],
)
def test_cells_as_people_write_them(plan, heading, cell, rules):
    (invited,) = plan(encode_csv([("Name", heading), ("Bo", cell)])).state.invited
    assert describe_rules(invited) == rules


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name,until\nBo,01/02/2030", "line 2, `until`: .* --dates day-first"),
        ("name,until\nBo,June 2030", "not one whole day"),
        ("name,until\nBo,2030-06-30 12:00", "not one whole day"),
        ("name,until\nBo,47664", "no date"),
        ("name,from,until\nBo,2030-06-30,2030-06-01", "before the first"),
        ("name,untill\nBo,2030-06-30", "may hold a rule"),
        ("name,End date\nBo,2030-06-30", "may hold a rule"),
        ("name,door,doors\nBo,a,b", "one rule"),
        ("name,hours\nBo,none", "cannot read"),
        ("name,groups\nBo,stuff", "no group 'stuff'"),
        ("name,code\nBo,4.51E+09", "reformatted"),
        ("name,code\nada núñez,42", "leading zeros"),
        ("name,code\nBo,0042", "belongs to Ada"),
        ('name,suspended\n"Nunez, Ada",yes', "looks like 'Ada Núñez'"),
        ("name\nBo\n```", "no letter"),
        ("name,suspended\nBo,maybe", "yes"),
        ("name\nBo\nCy\n bo", "line 4: 'bo' is also on line 2"),
        ("name\nBo\x1b[2J", "control characters"),
        ("name\n" + "x\n" * 10_001, "10,000 people"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_is_refused(plan, text, complaint):
    with pytest.raises(DoorwardError, match=complaint):
        plan(text)


def test_an_empty_cell_lifts_no_rule_but_a_word_does(plan):
    header = "name,doors,until,codes,suspended\n"
    assert plan(header + "ADA NÚÑEZ,,,n/a,").state == STATE
    (change,) = plan(header + "Ada Núñez,all,none,none,no").changes
    assert describe_rules(change.after) == "all doors; any time"


def test_doubts_are_named(plan):
    notes = plan("name,door,email,start\nBo,fornt,a@example.org,x", ignored=["Start"]).notes
    assert [word for word in ("email", "fornt") if word not in " ".join(notes)] == []


@pytest.mark.parametrize("name", ["=1+1", '"李"/#+<b>', "عائشة", "NA", "O'Neil; Jo"])
def test_names_stay_as_they_are(plan, name):
    assert [member.name for member in plan(encode_csv([("name", "pace"), (name, 2)])).state.invited] == [name]


@given(
    st.dates(date(1990, 1, 1), date(2100, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d %B %Y"]),
)
def test_a_date_is_read_rightly_or_not_at_all(day, style):
    text = day.strftime(style)
    assert cells.day(text, "day-first" if style.startswith("%d") else "month-first") == day
    if day.day > 12 or "%Y/" in style:
        assert cells.day(text, None) == day
    elif day.day != day.month and "%B" not in style:
        with pytest.raises(DoorwardError):
            cells.day(text, None)


def test_the_command_rehearses_then_applies_all_or_nothing(office, tmp_path):  # noqa: F811
    sheet = tmp_path / "people.csv"
    sheet.write_text("name,doors,until\nBenedikt,lab,2030-06-30\nCarmen,lab,soon\n")
    assert "line 3" in office.refused("import", sheet)

    sheet.write_text(sheet.read_text().replace("soon", ""))
    before = office.files()
    assert "1 new, 1 changed, 0 unchanged. Nothing was changed." in office.run("import", sheet, "--dry-run")
    assert office.files() == before

    office.run("import", sheet)
    assert {name: member.doors for name, member in office.members().items()} == {
        "Ana Núñez": "all",
        "Benedikt": ("lab",),
    }
    assert SiteState.read(office.folder).invitation("carmen").doors == ("lab",)
    assert "2 unchanged" in office.run("import", sheet)
    assert "Carmen" in office.run("people")
    office.run("forget", "Carmen", "--yes")
    assert not any(b"Carmen" in content for content in office.files().values())
