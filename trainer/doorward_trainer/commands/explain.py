"""`doorward explain`."""

from pathlib import Path
from typing import Literal

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands import _options


@click.command()
@_options.manifest_argument
@click.option("--row", "number", required=True, type=int, help="The data row, from 1, as in scores.csv.")
@click.option("--claim", help="The identity claimed. By default the door searches everyone.")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The PNG file to write."
)
@_options.recipe_option
@_options.pack_option
@_options.no_cache_option
def command(
    manifest: Path,
    number: int,
    claim: str | None,
    out: Path,
    recipe: Literal["default", "paper"] | None,
    pack: Path | None,
    no_cache: bool,
) -> None:
    """Draw how one row of a manifest was decided."""
    from doorward.capture.files import read_frames, replay
    from doorward.door.policy import decide
    from doorward.formats.archive import write_atomically
    from doorward_trainer.evaluation.run import prepare
    from doorward_trainer.evaluation.setup import Setup
    from doorward_trainer.manifest import read_manifest
    from doorward_trainer.report.attempt import draw_attempt

    rows = read_manifest(manifest)
    if not 1 <= number <= len(rows):
        raise DoorwardError(f"{manifest} has no data row {number}. Give a --row from 1 to {len(rows)}.")
    if out.suffix.lower() != ".png":
        raise DoorwardError(f"--out must name a .png file, not {out}.")
    row, prepared = (
        rows[number - 1],
        prepare(rows, Setup.choose(recipe=recipe, pack=pack, cached=not no_cache)),
    )
    for note in prepared.notes:
        click.echo(note, err=True)
    verifier = prepared.bench.verifier
    probe = verifier.observe(replay(row.face, row.voice), row.words, until_answered=True)
    decision = decide(verifier.judge(probe, [claim] if claim else []), claim=claim, rules=lambda _: None)
    if not decision.candidate:
        raise DoorwardError(
            f"{manifest} does not enrol {claim or 'anyone'}. Check its enrol rows and --claim."
        )
    person = decision.candidate.person
    picture = draw_attempt(
        verifier,
        probe,
        lambda: read_frames(row.face) if row.face else (),
        prepared.bench.people[person],
        decision,
        person,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, picture)
    click.echo(f"Row {number} as {person}: {decision.reason}. Wrote {out}.")
