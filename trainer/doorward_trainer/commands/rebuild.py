"""`doorward rebuild`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import named_pack, opened, site_option


@click.command()
@site_option
@click.option("--pack", help="A pack made by `doorward train`, or `shipped`.  [default: the site's own]")
def command(folder: Path, pack: str | None) -> None:
    """Make everyone's templates again from their recordings, for a new pack or network."""
    from doorward_trainer.site.enrolment import rebuild

    with opened(folder) as site:
        chosen = named_pack(pack) if pack else site.pack()
        rebuild(site, chosen)
        click.echo(f"The site now uses pack {site.pack_name}. Templates rebuilt: {len(site.state.people)}.")
    if site.state.doors:
        click.echo(
            "The doors keep their pack. Try one with `doorward push --door NAME`, then `doorward push`."
        )
