"""`doorward fuse`."""

from pathlib import Path

import click

SCORE_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("dev", type=SCORE_FILE)
@click.argument("test", type=SCORE_FILE)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for results.csv, report.html and an ONNX model of each method.",
)
def command(dev: Path, test: Path, out: Path) -> None:
    """Compare the fusion methods on your own score files.

    DEV and TEST are CSV with the columns `person`, `claim` and one for each expert. Models and thresholds
    come from DEV alone.
    """
    from doorward.formats.archive import write_atomically
    from doorward.spreadsheet import Cell, encode_csv
    from doorward_trainer.evaluation.score_files import read_scores
    from doorward_trainer.fusion.comparison import compare
    from doorward_trainer.report.page import render_report
    from doorward_trainer.report.summary import measure, percent

    comparison = compare(read_scores(dev), read_scores(test))
    results = measure(comparison.test, comparison.dev)
    table: list[tuple[Cell, ...]] = [
        (result.name, *(round(100 * rate, 4) for rate in result.rates)) for result in results
    ]
    page = render_report(f"Fusion of {test.name}", comparison.test, comparison.dev, comparison.notes)
    files = {f"{method}.onnx": model for method, model in comparison.models.items()}
    files |= {"report.html": page, "results.csv": encode_csv([("method", "fa", "fr", "eer"), *table])}
    for name in files:
        if any((out / name).resolve() == source.resolve() for source in (dev, test)):
            raise click.UsageError(f"{out / name} is one of the score files. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(out / name, content, mode=0o644)

    for note in comparison.notes:
        click.echo(note)
    click.echo(
        f"{comparison.test.genuine.sum():,} genuine and {comparison.test.impostor.sum():,} impostor trials"
    )
    width = max(len(result.name) for result in results)
    click.echo(f"{'':{width}}{'FA %':>9}{'FR %':>9}{'EER %':>9}")
    for result in results:
        click.echo(f"{result.name:{width}}" + "".join(f"{percent(rate):>9}" for rate in result.rates))
    click.echo(f"Report: {out / 'report.html'}")
