"""python -m doorward_trainer.accuracy DATA_FOLDER PAGE"""

import re
import tempfile
from pathlib import Path

import click

from doorward.formats.archive import write_atomically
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
            header, *rows = TABLES[name](runs)
            table = "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))
            click.echo(table)
            markers = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
            text, found = markers.subn(rf"\g<1>{table}\g<2>", page.read_text(encoding="utf-8"))
            if not found:
                raise click.ClickException(f"{page} has no <!-- {name} --> marker.")
            write_atomically(page, text.encode(), mode=0o644)


main()
