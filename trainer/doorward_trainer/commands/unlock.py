"""`doorward unlock`"""

from pathlib import Path

import click

from doorward.command_line import user_name
from doorward.errors import DoorwardError
from doorward_trainer.commands._fleet import connected
from doorward_trainer.commands._site import ask_passphrase, site_option

_FAULTS = {
    "watch-only": "The door only watches, so nothing was sent. Give it a [lock].",
    "unreachable": "The door cannot reach its lock, so nothing was sent.",
    "expired": "The door took too long, so nothing was sent. Try again.",
    "failed": "The lock got the command, and reported a failure.",
}


@click.command()
@click.argument("door")
@site_option
def command(door: str, folder: Path) -> None:
    """Open a door once, now. It works during a pause, and the door logs it."""
    from doorward_trainer.site.folder import read_keys

    keys = read_keys(folder, ask_passphrase)
    with connected(folder) as fleet:
        outcome = fleet.unlock(keys, door, user_name())
    if outcome in _FAULTS:
        raise DoorwardError(_FAULTS[outcome])
    confirmed = outcome == "confirmed"
    click.echo("The lock confirmed that it opened." if confirmed else "Sent, but the lock has not confirmed.")
