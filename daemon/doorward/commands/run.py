from pathlib import Path

import click

from doorward.commands._shared import become_service, config_option, read_settings


@click.command()
@config_option
def command(config: Path) -> None:
    """Run the door until it is stopped."""
    settings = read_settings(config)
    become_service()

    from doorward.app import run_door

    run_door(settings)
