import html
import re
from datetime import UTC, datetime, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from doorward.formats.roster import Member
from doorward.link.messages import CHANNELS
from doorward.reasons import Reason
from doorward_trainer.commands.audit import command as audit_command
from doorward_trainer.console.rules_form import fingerprint, form_of, member_of
from doorward_trainer.console.wording import REASONS
from doorward_trainer.records.search import KINDS
from doorward_trainer.site.wording import parse_hours
from tests.broker_fixtures import wait_until
from tests.faults.scripted import ADA
from tests.trainer.records.logs import Log


def test_every_reason_and_kind_is_offered():
    assert set(REASONS) == set(Reason)
    assert list(next(each for each in audit_command.params if each.name == "kind").type.choices) == list(
        KINDS
    )


def test_saving_a_form_untouched_changes_no_rule():
    hours = tuple(map(parse_hours, ["mon,wed 22:00-06:00", "sat", "daily 08:00-24:00"]))
    rules = {
        "doors": ("a, b",),
        "groups": ("g;h",),
        "codes": ("1,2", "007"),
        "pace": 1.2345678,
        "suspended": True,
    }
    for member in (Member(name="Ada"), Member(name="<b>", hours=hours, last_day="2030-06-30", **rules)):
        assert member_of(form_of(member)) == member


def test_an_old_page_cannot_undo_a_suspension(visit, operator):
    visit.log_in()
    operator.run("rules", "Ada", "--suspend")
    response = visit.post(f"/people/{ADA}", name="Ada", where="all", seen=fingerprint(Member(name="Ada")))
    assert "changed these rules meanwhile" in response.text
    assert operator.members()["Ada"].suspended


def test_a_refused_form_keeps_what_was_typed(visit, operator):
    operator.run("rules", "Ada", "--code", "7")
    visit.log_in()
    for form, complaint in (
        ({"name": "Cy", "hours": "mondays"}, "cannot read"),
        ({"name": "ADA"}, "already"),
        ({"name": "Cy", "codes": "7"}, "belongs to Ada"),
        ({"name": "Cy", "groups": "nobody"}, "no group"),
        ({"name": "Cy", "until": "soon"}, "last_day"),
    ):
        response = visit.post("/people/new", **form)
        assert (response.status_code, complaint in response.text) == (422, True)
        assert f'value="{form["name"]}"' in response.text


def test_nobody_is_enrolled_without_consent(visit):
    visit.log_in()
    page = visit.post("/people/new", name="Cy", where="all").location
    assert "without consent" in visit.get(visit.post(f"{page}/enrol", door="front").location).text


def test_falling_scores_are_flagged_with_an_offer(visit, desk):
    log = Log()
    for day, fused in enumerate([45] * 20 + [25] * 10):
        log.decide(datetime.now(UTC) + timedelta(days=day - 40), ADA, fused)
    desk.copy.fetch("front", log.ask)
    visit.log_in()
    listed = visit.get("/people?show=falling").text
    assert ("Ada" in listed, "Bob" in listed) == (True, False)
    assert "Record new samples" in visit.get(f"/people/{ADA}").text


def test_the_audit_is_paged_to_its_end(visit, desk):
    log = Log()
    attempts = {log.decide(datetime.now(UTC)) for _ in range(120)}
    desk.copy.fetch("front", log.ask)
    visit.log_in()
    seen, older = [], ["/audit?kind=refused"]
    while older:
        text = visit.get(html.unescape(older[0])).text
        seen += re.findall(r"attempt=(\w+)", text)
        older = re.findall(r'href="(.*)">Older', text)
    assert sorted(seen) == sorted(attempts)


def test_no_message_or_query_breaks_a_page(visit, desk, client):
    verdict = {"attempt": ADA, "granted": True, "reason": "granted", "person": None, "scores": {"x": 1e300}}
    for topic in CHANNELS:
        for payload in (b"", b"\xff", b"[]", b"[" * 10_000, verdict | {"time": "0001-01-01T00:00:00+14:00"}):
            client.publish(f"doorward/v1/odd/{topic}", payload)
    client.publish("doorward/v1/odd/late/decision", verdict | {"time": "2030-01-01T00:00:00Z"})
    wait_until(desk.live.attempts)
    visit.log_in()
    assert "odd" in visit.get("/").text
    names = st.sampled_from(
        ["person", "door", "kind", "from", "until", "before", "attempt", "q", "show", "start"]
    )
    values = st.text() | st.sampled_from(["0001-01-01", "9999-12-31", "9" * 30, "-1", "granted"])

    @settings(max_examples=100, suppress_health_check=[HealthCheck.too_slow])
    @given(st.sampled_from(["/audit", "/audit.csv", "/people"]), st.dictionaries(names, values, max_size=2))
    def check(path, query):
        response = visit.get(path, query_string=query)
        assert response.text
        assert response.status_code in (200, 400)

    check()
