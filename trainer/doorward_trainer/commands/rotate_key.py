"""`doorward rotate-key`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import changing, site_option


@click.command()
@site_option
def command(folder: Path) -> None:
    """Replace the site's signing key. Each door stops trusting the old one when it hears of the new."""
    with changing(folder) as site:
        site.set_keys(site.keys.rotated())
        site.commit(site.state)
        click.echo("The site has a new key. Make a new backup: doors will not obey an older one.")
        click.echo("A door that follows a folder needs the new site.pub, and a restart.")
