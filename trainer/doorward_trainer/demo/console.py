"""The demo with its web console: two paired doors, at which synthetic visitors keep ringing."""

import itertools
import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import click
import numpy as np

from doorward.formats.roster import Member
from doorward.settings.door import BrokerSettings
from doorward_trainer.console.desk import open_desk
from doorward_trainer.console.logins import Login, Logins
from doorward_trainer.console.server import Listener, serving
from doorward_trainer.demo.broker import LOOPBACK, embedded_broker
from doorward_trainer.demo.cast import ADA, BO, STRANGER
from doorward_trainer.demo.porch import Porch, Visitor, porch_settings, running_daemon
from doorward_trainer.demo.show import enrol_residents, scratch_folder
from doorward_trainer.fleet.doors import add_door
from doorward_trainer.fleet.login import use_broker
from doorward_trainer.site.folder import open_site

FRONT, WORKSHOP = "front", "workshop"
VISIT_INTERVAL_S = 6.0


def console_demo() -> None:
    click.echo("Everyone here is synthetic: drawn faces and generated voices. The rest is the real system.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder, port = stack.enter_context(scratch_folder()), stack.enter_context(embedded_broker())
        door_files = _furnish(folder, port)
        click.echo("Starting two doors, pairing them and pushing the release...")
        porches = {
            door: stack.enter_context(running_daemon(door, file, port)) for door, file in door_files.items()
        }
        desk = stack.enter_context(open_desk(folder))
        while any(door.stage == "unpaired" for door in desk.fleet.doors()):
            with desk.changing("demo"):
                time.sleep(0.2)
        desk.fleet.wait()
        password = secrets.token_hex(6)
        Logins().with_login(Login.new("demo", password)).write(folder)
        url = stack.enter_context(serving(desk, Listener()))
        click.secho(f"\nOpen {url} and log in as demo with the password {password}", bold=True)
        click.echo(
            f"{BO.name} may not enter the {WORKSHOP}, and {STRANGER.name} is not enrolled: change that."
        )
        click.echo("Ctrl-C ends the demo and erases it.")
        _keep_ringing(porches)


def _furnish(folder: Path, port: int) -> dict[str, Path]:
    """Return each door's settings file."""
    use_broker(folder, BrokerSettings(host=LOOPBACK, port=port))
    with open_site(folder) as site:
        enrol_residents(site)
        site.set_member(site.state.find(BO.name), Member(name=BO.name, doors=(FRONT,)))
        site.commit(site.state.changed(invited=(Member(name=STRANGER.name),)))
        return {door: add_door(site, door, porch_settings(door)) for door in (FRONT, WORKSHOP)}


def _keep_ringing(porches: Mapping[str, Porch]) -> None:
    rng = np.random.default_rng()
    ada, bo, stranger = (partial(person.say, rng=rng) for person in (ADA, BO, STRANGER))
    recording = list(ada(("4", "7", "2", "9")))
    programme: list[tuple[str, Visitor]] = [
        (FRONT, ada),
        (FRONT, stranger),
        (WORKSHOP, bo),
        (WORKSHOP, lambda _: recording),
        (FRONT, bo),
        (WORKSHOP, ada),
    ]
    visitors: dict[str, Visitor] = dict.fromkeys(porches, stranger)
    for door, visitor in itertools.cycle(programme):
        visitors[door] = visitor
        porches[door].press()
        next_s = time.monotonic() + VISIT_INTERVAL_S
        while time.monotonic() < next_s or any(porch.enrolling for porch in porches.values()):
            for name, porch in porches.items():
                porch.attend(visitors[name], newcomer=stranger)
            time.sleep(0.05)
