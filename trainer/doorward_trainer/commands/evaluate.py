"""`doorward evaluate`."""

from pathlib import Path
from typing import Literal

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands import _options


@click.command()
@_options.manifest_argument
@_options.out_folder_option
@_options.recipe_option
@_options.pack_option
@_options.fusion_option
@click.option("--experts", metavar="LIST", help="Fuse only these, such as egm,hmm.")
@_options.no_cache_option
def command(
    manifest: Path,
    out: Path,
    recipe: Literal["default", "paper"] | None,
    pack: Path | None,
    fusion: str | None,
    experts: str | None,
    no_cache: bool,
) -> None:
    """Measure error rates on a manifest's recordings.

    Writes scores.csv and report.html, and dev-scores.csv if there are dev rows.
    """
    from doorward_trainer.evaluation import metrics
    from doorward_trainer.evaluation.run import prepare, score_table, with_role
    from doorward_trainer.evaluation.setup import Setup
    from doorward_trainer.manifest import read_manifest
    from doorward_trainer.report import write_report

    rows = read_manifest(manifest)
    for role in ("enrol", "test"):
        if not with_role(rows, role):
            raise DoorwardError(f"{manifest} has no row with the role `{role}`. Add some.")
    out.mkdir(parents=True, exist_ok=True)
    setup = Setup.choose(recipe=recipe, pack=pack, method=fusion, experts=experts, cached=not no_cache)
    prepared = prepare(rows, setup)
    development = prepared.bench.attempt(with_role(rows, "dev"), "Development trials")
    outcomes = prepared.bench.attempt(with_role(rows, "test"), "Test trials")
    notes = [*prepared.notes, *(outcome.note for outcome in development + outcomes if outcome.note)]
    for note in notes:
        click.echo(note, err=True)

    test = score_table(outcomes, out / "scores.csv")
    dev = score_table(development, out / "dev-scores.csv") if development else None
    write_report(out / "report.html", f"{manifest.name}, {setup.base.recipe} recipe", test, dev, notes)
    click.echo(f"{test.genuine.sum():,} genuine and {test.impostor.sum():,} impostor trials")
    if test.genuine.any() and test.impostor.any():
        for name, scores in test.systems.items():
            click.echo(f"  {name:<11} EER {metrics.eer(*test.split(scores)):.2%}")
    click.echo(f"Wrote {test.path} and {out / 'report.html'}.")
