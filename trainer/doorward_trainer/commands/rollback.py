"""`doorward rollback`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import changing, site_option


@click.command()
@site_option
def command(folder: Path) -> None:
    """Return every door to the pack from before the last `rebuild`. People and rules stay as they are."""
    from doorward_trainer.site.enrolment import roll_back

    with changing(folder) as site:
        roll_back(site)
        click.echo(f"The site is back on pack {site.pack_name}.")
