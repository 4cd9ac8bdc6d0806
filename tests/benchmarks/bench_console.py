"""Times the console and its commands, small and large: python -m tests.benchmarks.bench_console

The server, Mosquitto with TLS and the paired daemon are real. Templates are noise and the log is made up.
"""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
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
from tests.fleet.building import SCRIPTED, Building
from tests.fleet.conftest import admit
from tests.trainer.records.logs import Log
from tests.trainer.site.conftest import Operator

TEMPLATE_BYTES = 100_000
PASSWORD = "correct horse"


def timed(label, work, repeats=5):
    times_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    print(f"  {label:<44}{1000 * median(times_s):>8.0f} ms", flush=True)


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


def time_commands(folder, count):
    def run(*arguments):
        command = [sys.executable, "-c", "from doorward_trainer.cli import main; main()", *arguments]
        subprocess.run([*command, "--site", folder], check=True, capture_output=True)

    sheet = folder.with_name("people.csv")
    rows = [
        (f"Person {number}", "mon-fri 08:00-18:00", "2040-06-30", f"c{number}") for number in range(count)
    ]
    sheet.write_bytes(encode_csv([("name", "hours", "until", "codes"), *rows]))
    timed("audit: the first fetch of every record", partial(run, "audit"), 1)
    timed("audit: nothing new", partial(run, "audit"), 3)
    timed("scores --offline", partial(run, "scores", "--offline"), 3)
    timed("import --dry-run", partial(run, "import", sheet, "--dry-run"), 3)
    timed("import, until the door's receipt", partial(run, "import", sheet), 1)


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
        for path in ("", "people", f"people/{person}", "rollout", *(f"audit{each}" for each in searches)):
            timed(f"/{path}", partial(load, path))
        timed("/audit.csv, every record", partial(load, "audit.csv"), 1)

        def save():
            member = desk.site.now().people[person].member
            form = form_of(member)
            form["suspended"] = "" if member.suspended else "on"
            assert "are saved" in load(f"people/{person}", [("token", token), *form.items(multi=True)])

        timed("saving and pushing a rule", save, 3)


def main():
    for people_count, record_count in ((10, 1000), (1000, 100_000)):
        print(f"{people_count:,} people, {record_count:,} records")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name) / "site"
            people = make_site(folder, people_count)
            mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
            with closing(Building(Operator(folder), mosquitto, Path(name), SCRIPTED)) as building:
                building.open("front")
                building.doors["front"].kill()
                config = building.doors["front"].config
                config.write_text(config.read_text().replace("max_megabytes = 0.25", "max_megabytes = 64"))
                building.doors["front"].start()
                building.operator.run("push")
                fill_log(building.doors["front"], people, record_count)
                time_commands(folder, people_count)
                time_pages(folder, people[0])


if __name__ == "__main__":
    main()
