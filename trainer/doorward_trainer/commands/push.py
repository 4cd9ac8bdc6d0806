"""`doorward push`"""

from pathlib import Path

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands._fleet import pushing
from doorward_trainer.commands._site import opened, site_option


@click.command()
@site_option
@click.option("--door", "doors", multiple=True, help="Give a new pack to this door alone. Repeat for more.")
@click.option("--keep-packs", is_flag=True, help="Move no door to a new pack.")
@click.option("--again", is_flag=True, help="Also send the files that the broker should have already.")
def command(folder: Path, doors: tuple[str, ...], keep_packs: bool, again: bool) -> None:
    """Send a fresh release to the doors, and pair those that are new.

    Changes to people and rules are pushed as you make them. A new pack waits for this command.
    """
    if doors and keep_packs:
        raise click.UsageError("Give --door or --keep-packs, not both.")
    with pushing(opened(folder), asked=True, again=again) as site:
        if not site.state.doors:
            raise DoorwardError("The site has no door yet. Add one with `doorward door add NAME`.")
        site.commit(site.state.with_doors_on(() if keep_packs else doors or site.state.doors, previous=False))
