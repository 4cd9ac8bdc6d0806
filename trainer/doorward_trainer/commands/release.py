"""`doorward release`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import changing, note, site_option


@click.command()
@site_option
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Also write it here, for another machine."
)
def command(folder: Path, out: Path | None) -> None:
    """Sign a fresh release, for a door that follows a folder.

    Every change to the site does this too. A release holds templates unencrypted, so keep copies private.
    """
    from doorward_trainer.site.folder import RELEASE_FOLDER

    with changing(folder) as site:
        if out:
            site.export(out)
            note(folder, "release-copied")
        else:
            site.commit(site.state)
        click.echo(f"Release {site.state.serial} is in {out or folder / RELEASE_FOLDER}.")
