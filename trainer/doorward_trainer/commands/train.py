"""`doorward train`."""

from pathlib import Path
from typing import Literal

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands import _options

ALSO_EXPORTED = ("bayes", "svm-poly")


@click.command()
@_options.manifest_argument
@_options.out_folder_option
@_options.recipe_option
@_options.pack_option
@_options.fusion_option
def command(
    manifest: Path,
    out: Path,
    recipe: Literal["default", "paper"] | None,
    pack: Path | None,
    fusion: str | None,
) -> None:
    """Fit a pack on a manifest's background and dev rows.

    Models for media that the rows lack come from the pack that it starts from. Test rows are ignored.
    """
    from doorward.formats.archive import write_atomically
    from doorward_trainer.evaluation.run import prepare, with_role
    from doorward_trainer.evaluation.setup import Setup
    from doorward_trainer.manifest import read_manifest

    rows = read_manifest(manifest)
    if not with_role(rows, "dev"):
        rows = with_role(rows, "background")
    out.mkdir(parents=True, exist_ok=True)
    prepared = prepare(rows, Setup.choose(recipe=recipe, pack=pack, method=fusion, cached=False))
    for note in prepared.notes:
        click.echo(note, err=True)
    if not (calibrated := prepared.calibrated):
        raise DoorwardError(f"{manifest} has nothing to train on. Give some rows the role `background`.")
    method, passing = str(calibrated.pack.parts["fusion"]["method"]), calibrated.genuine_passing()
    if not passing:
        raise DoorwardError(
            f"The {method} fusion cannot be set to 1 false accept in 10,000: its scores are too coarse or "
            "too weak for any genuine trial to pass. Use --fusion default, or more recordings."
        )
    files = {f"{name}.onnx": calibrated.export(name) for name in ALSO_EXPORTED if name != method}
    files |= {f"{method}.onnx": calibrated.pack.parts["fusion"]["onnx"].tobytes()}
    for name, content in (files | {"doorward.pack": calibrated.pack.encode()}).items():
        write_atomically(out / name, content, mode=0o644)
    click.echo(f"Wrote {out / 'doorward.pack'}, and beside it {', '.join(files)}.")
    click.echo(f"{passing} of {len(calibrated.genuine)} genuine calibration trials pass the fused threshold.")
