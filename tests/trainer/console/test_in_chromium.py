"""A real browser, the real server, Mosquitto with the shipped TLS and ACLs, and a paired daemon."""

import csv
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from doorward.command_line import user_name
from doorward_trainer.console.desk import open_desk
from doorward_trainer.console.server import Listener, serving
from tests.faults.scripted import ADA, Visitor
from tests.trainer.console.browser import follow, log_in, press
from tests.trainer.console.conftest import PASSWORD

NAME = '=1+"李"/#<img src=x onerror=alert(1)>عائشة' + "w" * 50
DOOR = '<i>"Tür" & 前=?'


@pytest.fixture
def door(plot):
    plot.open(DOOR)
    plot.operator.run("rules", "Ada", "--rename", NAME)
    return plot.doors[DOOR]


@pytest.fixture
def url(door, operator, logins):
    logins.write(operator.folder)
    with open_desk(operator.folder) as desk, serving(desk, Listener()) as address:
        yield address


def test_an_operators_day(page, url, door, operator):
    log_in(page, url, "kim", PASSWORD)
    expect(page.locator(".door.ready h2")).to_have_text(DOOR)
    assert door.opens_for(Visitor.ADA)
    latest = page.locator(".attempt").first
    expect(latest).to_contain_text("lock confirmed")  # with no reload
    expect(latest.locator("h3 a")).to_have_text(NAME)
    expect(latest.locator(".score.egm dd")).to_have_text("-1e-09")
    assert not door.opens_for(Visitor.STRANGER)
    expect(latest).to_contain_text("Like nobody who is enrolled")

    unlocks = door.unlocks
    press(page, "Unlock")
    assert door.unlocks == unlocks + 1
    press(page, "Inhibit")
    press(page, "Allow entry")
    expect(page.locator(".door.ready")).to_be_visible()

    follow(page, NAME)
    page.get_by_label("Suspended").check()
    press(page, "Save")
    door.await_current()
    assert door.attempt(Visitor.ADA)["reason"] == "not-permitted"

    page.set_viewport_size({"width": 360, "height": 720})
    for path in ("", "people", f"people/{ADA}", "people/new", "rollout", "audit"):
        assert page.goto(url + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert page.locator("main img, main i").count() == 0

    page.get_by_label("Person").fill("李")
    door.wait(lambda: press(page, "Search") or page.get_by_text("not-permitted").count(), "the records")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["name"] for row in rows} == {f"'{NAME}"}
    expected = {("", "rules", "Kim"), ("", "rules", user_name()), (DOOR, "decision", "")}
    assert expected == {(r["door"], r["event"], r["by"]) for r in rows}
    assert "remote-unlock  by site:Kim" in operator.run("audit", "--kind", "operations")

    follow(page, NAME)
    press(page, "Forget")
    follow(page, "Rollout")
    expect(page.get_by_text("removals confirmed")).to_be_visible()
    assert not any(b"onerror" in content for content in (operator.files() | door.files()).values())
    door.kill()
    expect(page.get_by_text("offline")).to_be_visible()

    assert page.asked == [f"Unlock {DOOR} now?", f"Admit nobody at {DOOR}?", f"Erase {NAME} for good?"]
    assert all(address.startswith(url) for address in page.fetched)
    assert page.faults == []


@contextmanager
def other_site(folder, page_text):
    (folder / "index.html").write_text(page_text)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_other_pages_can_neither_act_nor_read(page, desk, operator, tmp_path_factory):
    with serving(desk, Listener()) as url:
        log_in(page, url, "Kim", PASSWORD)
        # The hardest case: another port of this host gets the cookie sent, and here it even has the token.
        token = page.locator("[name=token]").first.get_attribute("value")
        form = f'<form method=post action="{url}people/{ADA}/forget"><button name=token value="{token}">Go'
        with other_site(tmp_path_factory.mktemp("elsewhere"), form) as elsewhere:
            page.goto(elsewhere)
            read = "url => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'refused')"
            assert page.evaluate(read, f"{url}people") == "refused"
            press(page, "Go")
        expect(page.get_by_text("Another site sent this request")).to_be_visible()
        assert "Ada" in operator.members()
        assert page.goto(url.replace("127.0.0.1", "rebound.test")).status == 400
        page.goto(url)
    expect(page.get_by_text("The console does not answer")).to_be_visible()
