from pathlib import Path

import click

from doorward.commands._shared import become_service, config_option, read_settings


@click.command()
@config_option
def command(config: Path) -> None:
    """Run the door until it is stopped."""
    become_service()
    settings = read_settings(config)

    from doorward.app import run_door

    run_door(settings)
