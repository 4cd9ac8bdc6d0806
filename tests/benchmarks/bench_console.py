"""Times the console and its commands, small and large.

The server, Mosquitto with TLS and the paired daemon are real. Templates are noise and the log is made up.
"""

import json
import re
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import numpy as np

from doorward.formats.pack import Pack
from doorward.formats.roster import SiteRules
from doorward.spreadsheet import encode_csv
from doorward.verify.evidence import EXPERTS
from doorward_trainer.console.desk import open_desk
from doorward_trainer.console.logins import Login, Logins
from doorward_trainer.console.rules_form import form_of
from doorward_trainer.console.server import Listener, serving
from doorward_trainer.networks.fetch import ensure_networks
from doorward_trainer.site.folder import create_site, open_site
from tests.benchmarks.bench_daemon import MOSQUITTO
from tests.benchmarks.figures import Figure, rounded, run, wall_s
from tests.fleet.building import SCRIPTED, Building
from tests.fleet.conftest import admit
from tests.trainer.records.logs import Log
from tests.trainer.site.conftest import Operator

TEMPLATE_BYTES = 100_000
PASSWORD = "correct horse"


def timed(label, work, repeats=5):
    return label, wall_s(work, repeats=repeats)


def make_site(folder, count):
    networks = ensure_networks(embedding=False).folder
    create_site(folder, SiteRules(false_accept_rate=1e-4, time_zone="UTC"), Pack("default", {}), networks)
    with open_site(folder) as site:
        empty, people = site.state, {}
        for number in range(count):
            people |= admit(site, f"Person {number}", f"{number + 1:016x}", TEMPLATE_BYTES).people
        site.commit(empty.changed(people=people))
    return list(people)


def fill_log(door, people, count):
    """Decisions only, which are the largest records."""
    rng, log, now = np.random.default_rng(0), Log(), datetime.now(UTC)
    for number in range(count):
        scores = dict(zip((*EXPERTS, "fused"), rng.normal(40, 5, 6).round(3), strict=True))
        details = {"attempt": rng.bytes(8).hex(), "person": people[number % len(people)], "scores": scores}
        log.write("decision", now - timedelta(minutes=count - number), reason="granted", **details)
    door.kill()
    with closing(sqlite3.connect(door.state / "door.db")) as database, database:
        database.execute("DELETE FROM audit")
        rows = [(each.number, each.body, each.previous, each.hash) for each in log.records]
        database.executemany("INSERT INTO audit VALUES (?, NULL, ?, ?, ?)", rows)
        database.execute("REPLACE INTO notes VALUES ('told', ?)", (json.dumps(count),))
    door.start()


def time_commands(folder, count, config):
    def doorward(*arguments):
        return partial(run, "doorward", *arguments, "--site", folder)

    def at_the_door(action):
        return partial(run, "doorward-daemon", "audit", action, "--config", config)

    sheet = folder.with_name("people.csv")
    rows = [
        (f"Person {number}", "mon-fri 08:00-18:00", "2040-06-30", f"c{number}") for number in range(count)
    ]
    sheet.write_bytes(encode_csv([("name", "hours", "until", "codes"), *rows]))
    yield timed("`doorward-daemon audit verify`", at_the_door("verify"), 1)
    yield timed("`doorward-daemon audit export`", at_the_door("export"), 1)
    yield timed("`doorward audit`, first fetching every record over MQTT", doorward("audit"), 1)
    yield timed("`doorward audit`, with nothing new", doorward("audit"), 3)
    yield timed("`doorward scores --offline`", doorward("scores", "--offline"), 3)
    yield timed("`doorward import` of everyone, until the door's receipt", doorward("import", sheet), 1)


def time_pages(folder, person):
    Logins(logins=(Login.new("bench", PASSWORD),)).write(folder)
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with open_desk(folder) as desk, serving(desk, Listener()) as url:

        def load(path, form=None):
            with browser.open(url + path, form and urlencode(form).encode()) as response:
                return response.read().decode()

        token = re.search(r'"token" value="(.*?)"', load("login", {"name": "bench", "password": PASSWORD}))[1]
        searches = (
            "",
            "?person=person+7",
            "?person=person",
            "?kind=refused",
            "?door=back",
            "?until=2000-01-01",
        )
        for label, paths in {
            "the slower of Live and Rollout": ("", "rollout"),
            "the slower of People and one person": ("people", f"people/{person}"),
            "the slowest of six audit searches": [f"audit{each}" for each in searches],
        }.items():
            yield max(timed(f"Console: {label}", partial(load, path)) for path in paths)
        yield timed("Console: exporting every record", partial(load, "audit.csv"), 1)

        def save():
            member = desk.site.now().people[person].member
            form = form_of(member)
            form["suspended"] = "" if member.suspended else "on"
            assert "are saved" in load(f"people/{person}", [("token", token), *form.items(multi=True)])

        yield timed("Console: saving and pushing a rule", save, 3)


def time_site(people_count, record_count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "site"
        people = make_site(folder, people_count)
        with closing(Building(Operator(folder), MOSQUITTO, Path(name), SCRIPTED)) as building:
            building.open("front", audit={"max_megabytes": 64})
            building.operator.run("push")
            door = building.doors["front"]
            fill_log(door, people, record_count)
            return dict([*time_commands(folder, people_count, door.config), *time_pages(folder, people[0])])


def console(_studio):
    small, large = time_site(10, 1000), time_site(1000, 100_000)
    for what, seconds in large.items():
        scale, unit = (1000, "ms") if seconds < 0.3 else (1, "s")
        yield Figure(what, scale * seconds, unit, detail=f"small: {rounded(scale * small[what])} {unit}")
