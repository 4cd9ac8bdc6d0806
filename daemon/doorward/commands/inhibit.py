from pathlib import Path

import click

from doorward.commands._shared import config_option, existing_store, operator, read_settings


@click.command()
@click.argument("position", type=click.Choice(["on", "off"], case_sensitive=False))
@config_option
def command(position: str, config: Path) -> None:
    """Stop all grants (on), or allow them again (off). This survives restarts."""
    from doorward.door.gate import set_inhibit

    with existing_store(read_settings(config)) as store:
        set_inhibit(store, position == "on", by=operator())
    click.echo("The door opens for nobody." if position == "on" else "The door may open again.")
