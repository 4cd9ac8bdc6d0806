"""Pushing from the command line, with progress bars and each door's receipt."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward.errors import DoorwardError

if TYPE_CHECKING:
    from doorward_trainer.fleet.rollout import DoorStatus
    from doorward_trainer.fleet.session import Fleet
    from doorward_trainer.site.folder import Site


def connected(folder: Path) -> AbstractContextManager["Fleet"]:
    from doorward_trainer.fleet.session import connect

    # A daemon logs its broker's faults. A command raises them, and would otherwise say each twice.
    logging.getLogger("doorward.link.broker").addHandler(logging.NullHandler())
    return connect(folder)


@contextmanager
def pushing(
    opening: AbstractContextManager["Site"], *, asked: bool = False, again: bool = False
) -> Iterator["Site"]:
    """Push whatever the block changes. The site is free again while the doors' receipts are awaited.

    Unless the push was `asked` for, a site that has never paired a door can do without its broker.
    """
    with ExitStack() as stack:
        with opening as site:
            before = site.state
            yield site
            if site.state.serial == before.serial or not (site.state.doors or before.doors):
                return
            try:
                fleet = stack.enter_context(connected(site.folder))
                upload(fleet, site, again=again)
            except DoorwardError as error:
                if not (
                    asked or any(door.keys for door in (*before.doors.values(), *site.state.doors.values()))
                ):
                    click.echo("No door is paired yet. `doorward push` will pair and update them.")
                    return
                raise DoorwardError(
                    f"The site has changed, but its doors have not been told. {error}\n"
                    "Until `doorward push` succeeds, they go by the release that they have."
                ) from error
        await_receipts(fleet, removal=site.state.last_removal > before.serial)


def upload(fleet: "Fleet", site: "Site", *, again: bool = False) -> None:
    from tqdm import tqdm

    with tqdm(desc="Sending", unit="B", unit_scale=True, disable=None, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        paired = fleet.publish(site, advance, again=again)
    for door in fleet.doors():
        if door.name in paired:
            click.echo(f"Paired {door.name}. Its log should show the same fingerprint: {door.fingerprint}.")


def await_receipts(fleet: "Fleet", *, removal: bool = False) -> None:
    from tqdm import tqdm

    with tqdm(
        desc="Doors", total=100, bar_format="{l_bar}{bar}| {elapsed}", disable=None, leave=False
    ) as bar:

        def advance(doors: list["DoorStatus"]) -> None:
            percents = [door.percent * (door.stage != "behind") for door in doors if door.online]
            bar.update(sum(percents) // max(len(percents), 1) - bar.n)

        doors = fleet.wait(advance)
    show_doors(doors, removal=removal)
    if failed := [door.name for door in doors if door.online and door.stage not in ("current", "unpaired")]:
        raise DoorwardError(
            f"The site has changed, but not all of it has reached {', '.join(failed)}. "
            "If no cause is given above, check the broker's ACL and run `doorward push --again`."
        )


def show_doors(doors: list["DoorStatus"], *, removal: bool = False) -> None:
    width = max((len(door.name) for door in doors), default=0)
    for door in doors:
        erasure = "erasure confirmed; " if removal and door.stage != "unpaired" else ""
        click.echo(
            f"{door.name:<{width}}  {erasure if door.erased else 'REMOVAL NOT CONFIRMED; '}{door.summary}"
        )
