"""`doorward resume`"""

from pathlib import Path

import click

from doorward.command_line import user_name
from doorward_trainer.commands._fleet import connected
from doorward_trainer.commands._site import ask_passphrase, site_option


@click.command()
@click.argument("door")
@site_option
def command(door: str, folder: Path) -> None:
    """End a door's pause, and have it forget the failures that led there."""
    from doorward_trainer.site.folder import read_keys

    keys = read_keys(folder, ask_passphrase)
    with connected(folder) as fleet:
        fleet.resume(keys, door, user_name())
    click.echo("The pause is cleared.")
