"""python -m doorward_trainer.accuracy DATA_FOLDER PAGE"""

import tempfile
from pathlib import Path

import click

from doorward_trainer.accuracy.page import markdown_table, put_between_markers
from doorward_trainer.accuracy.runs import Runs
from doorward_trainer.accuracy.tables import TABLES
from doorward_trainer.networks.fetch import ensure_networks


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("page", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--table", "names", multiple=True, default=tuple(TABLES), type=click.Choice(tuple(TABLES)))
def main(data: Path, page: Path, names: tuple[str, ...]) -> None:
    """Measure each table, and put it between its markers in PAGE."""
    ensure_networks(embedding=True)
    with tempfile.TemporaryDirectory() as scratch:
        runs = Runs(data, Path(scratch))
        for name in names:
            table = markdown_table(*TABLES[name](runs))
            click.echo(table)
            put_between_markers(page, name, table)


main()
