"""Fits the English packs that ship in the wheel: python -m doorward_trainer.shipped_packs DATA_FOLDER"""

from pathlib import Path
from typing import get_args

import click

from doorward.formats.archive import write_atomically
from doorward.formats.pack import Recipe, shipped_path
from doorward_trainer.fitting.pack import calibrate, fit_traits
from doorward_trainer.networks.fetch import ensure_networks
from doorward_trainer.public_data import face_rows, speech_rows, talking_rows


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--recipe", "recipes", multiple=True, default=get_args(Recipe), type=click.Choice(get_args(Recipe))
)
@click.option(
    "--out",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=shipped_path("default").parent,
    help="Another folder than the package's own.",
)
def main(data: Path, recipes: tuple[Recipe, ...], out: Path) -> None:
    networks = ensure_networks(embedding=True)
    # GRID's talkers are also test people, so they train the lips alone, which have no other source.
    rows = {"face": face_rows(data), "voice": speech_rows(data), "lips": talking_rows(data) + face_rows(data)}
    for recipe in recipes:
        encoded = calibrate(recipe, fit_traits(rows, recipe, networks, {})).pack.encode()
        write_atomically(out / shipped_path(recipe).name, encoded, mode=0o644)
        click.echo(f"{shipped_path(recipe).name}: {len(encoded) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
