"""`doorward models`: the pretrained networks."""

from pathlib import Path

import click


@click.group()
def command() -> None:
    """Get the pretrained face networks."""


@command.command()
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Take the files from this folder, and download nothing.",
)
def fetch(source: Path | None) -> None:
    """Fetch the networks that are missing, and check them all.

    They are kept in the folder that DOORWARD_MODELS names, or else in your cache folder.
    """
    from doorward.face.network_files import door_files
    from doorward_trainer.networks.fetch import ensure_networks

    folder = ensure_networks(embedding=True, source=source).folder
    for file in door_files(folder):
        click.echo(f"{folder / file.name}: checked")
