import http.client
import re
import socket
import ssl
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from doorward.errors import DoorwardError
from doorward_trainer.broker.certificates import Identity
from doorward_trainer.console import sessions
from doorward_trainer.console.server import Listener, serving
from tests.faults.scripted import ADA
from tests.trainer.console.conftest import PASSWORD


def routes(app, method):
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint not in ("static", "login", "logout")]
    return [re.sub(r"<\w+>", ADA, rule.rule) for rule in rules if method in rule.methods]


def test_no_page_or_action_works_without_a_login(app, visit):
    for method in ("GET", "POST"):
        assert {visit.client.open(path, method=method).location for path in routes(app, method)} == {"/login"}


def test_no_action_works_from_elsewhere_or_without_the_token(app, visit):
    visit.log_in()
    for path in routes(app, "POST"):
        assert visit.post(path, token="é").status_code == 403
        for origin in ("http://localhost:81", "https://localhost", "null"):
            assert visit.post(path, {"Origin": origin}).status_code == 403
        assert visit.post(path, {"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert visit.get("/audit.csv", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


@pytest.mark.parametrize(("host", "status"), [("[::1]:80", 200), ("localhost.example", 400), ("[::2]", 400)])
def test_only_its_own_names_are_answered(visit, host, status):
    assert visit.get("/login", headers={"Host": host}).status_code == status


def test_a_read_only_login_changes_nothing_and_sees_no_code(app, visit, operator):
    operator.run("rules", "Ada", "--code", "card-4711")
    visit.log_in("Vi")
    assert {visit.post(path).status_code for path in routes(app, "POST")} == {403}
    assert "Ada" in visit.get(f"/people/{ADA}").text
    assert not any("card-4711" in visit.get(path).text for path in routes(app, "GET"))


def test_guessing_is_stopped(visit):
    assert [visit.log_in(password="guess").status_code for _ in range(6)] == [403] * 5 + [429]
    assert visit.log_in().status_code == 429


@pytest.mark.parametrize("ending", ["logout", "removal", "new password", "age"])
def test_a_session_ends(visit, operator, monkeypatch, ending):
    visit.log_in()
    assert visit.get("/").status_code == 200
    match ending:
        case "logout":
            visit.post("/logout")
        case "removal":
            operator.run("login", "remove", "kim")
        case "new password":
            operator.run("login", "add", "Kim", typed="another secret\n" * 2)
        case "age":
            later = sessions.time.time() + sessions.SESSION_LIFE_S
            monkeypatch.setattr(sessions.time, "time", lambda: later)
    assert visit.get("/").location == "/login"


def test_logins_are_made_at_the_command_line(operator):
    assert "doorward login add" in operator.refused("console")
    assert "10 characters" in operator.refused("login", "add", "Kim", typed="short\n" * 2)
    for options in (["--read-only"], []):
        operator.run("login", "add", "Kim", *options, typed=f"{PASSWORD}\n" * 2)
        assert operator.run("login", "list") == "Kim (read only)\n"
    assert not any(PASSWORD.encode() in content for content in operator.files().values())


def test_only_tls_may_leave_loopback():
    with pytest.raises(DoorwardError, match="in the clear"):
        Listener("0.0.0.0").hosts()


def test_tls_serves_the_certificates_names_beside_an_idle_connection(desk, tmp_path):
    authority = Identity.authority()
    identity = authority.issue(["127.0.0.1"])
    certificate, key = tmp_path / "crt", tmp_path / "key"
    certificate.write_text(identity.certificate)
    key.write_text(identity.key)
    with (
        pytest.raises(DoorwardError, match="key"),
        serving(desk, Listener(certificate=certificate, key=certificate)),
    ):
        pass
    with serving(desk, Listener(certificate=certificate, key=key)) as url:
        address, context = (
            ("127.0.0.1", urlsplit(url).port),
            ssl.create_default_context(cadata=authority.certificate),
        )
        with (
            socket.create_connection(address),
            closing(http.client.HTTPSConnection(*address, context=context)) as link,
        ):

            def log_in(password, **headers):
                form = {"Content-Type": "application/x-www-form-urlencoded"}
                link.request("POST", "/login", f"name=Kim&password={password}", form | headers)
                (response := link.getresponse()).read()
                return response

            cookie = log_in(PASSWORD, Origin=url.rstrip("/")).getheader("Set-Cookie")
            assert {"Secure", "HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
            assert log_in(PASSWORD, Host="localhost").status == 400
            assert log_in("x" * 130 * 2**10).status == 413
