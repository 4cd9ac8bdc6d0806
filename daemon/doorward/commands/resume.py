from pathlib import Path

import click

from doorward.commands._shared import config_option, existing_store, operator, read_settings


@click.command()
@config_option
def command(config: Path) -> None:
    """End a pause and forget the failures that led to it."""
    from doorward.door.gate import clear_pause

    with existing_store(read_settings(config)) as store:
        clear_pause(store, by=operator())
        click.echo("The pause is cleared.")
        if store.note("inhibited"):
            click.echo("The door is still inhibited; `doorward-daemon inhibit off` ends that.")
