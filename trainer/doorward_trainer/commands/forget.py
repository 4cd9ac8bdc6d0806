"""`doorward forget`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import changing, site_option


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@site_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(names: tuple[str, ...], folder: Path, yes: bool) -> None:
    """Remove people for good, and erase their recordings, templates and names, here and at every door."""
    with changing(folder) as site:
        invited = [name for name in names if site.state.invitation(name)]
        ids = [site.state.find(name) for name in names if name not in invited]
        people = {key: site.state.people[key].member.name for key in ids}
        who = ", ".join([*people.values(), *invited])
        if not yes:
            click.confirm(f"Erase {who}? This cannot be undone.", abort=True)
        for name in invited:
            site.state = site.state.without_invitation(name)
        site.forget(*people)
        click.echo(f"Erased {who} from the site and its release.")
        click.echo("Not reached: backups, the files that you enrolled them from, and other systems' history.")
