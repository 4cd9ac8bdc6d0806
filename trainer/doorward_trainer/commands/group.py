"""`doorward group`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import changing, site_option


@click.command()
@click.argument("name")
@site_option
@click.option("--door", "doors", multiple=True, help="A door that admits the group. Repeat for more.")
@click.option("--delete", is_flag=True, help="Delete the group. Its members lose its doors.")
def command(name: str, folder: Path, doors: tuple[str, ...], delete: bool) -> None:
    """Make a group, or replace its doors. People join it with `doorward rules NAME --group GROUP`."""
    if delete == bool(doors):
        raise click.UsageError("Give either the group's doors with --door, or --delete.")
    with changing(folder) as site:
        site.commit(site.state.without_group(name) if delete else site.state.with_group(name, doors))
        click.echo(
            f"The group {name} is deleted." if delete else f"The group {name} opens: {', '.join(doors)}."
        )
