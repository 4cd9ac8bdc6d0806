"""`doorward manifest`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward.errors import DoorwardError

if TYPE_CHECKING:
    from doorward_trainer.manifest import Row

folder_argument = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
out_option = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The new manifest."
)
background_option = click.option(
    "--background",
    "backgrounds",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Also take the background rows of this manifest. May be repeated.",
)
takes_option = click.option(
    "--takes", type=click.IntRange(min=1), help="Keep at most this many sayings of a digit by one speaker."
)


@click.group()
def command() -> None:
    """Write a manifest for a database that you hold."""


@command.command()
@folder_argument
@click.option(
    "--protocol",
    required=True,
    type=click.Choice(["I", "II", "C1", "C2", "C3"], case_sensitive=False),
    help="A configuration, or one of the paper's sets.",
)
@click.option("--face", default="", help="Such as 'frontal/{person}/{person}_{session}_{shot}.ppm'.")
@click.option("--voice", default="", help="The same for sound. {sentence} is 1 in shot 1 and 4 in shot 2.")
@click.option("--words", default="0 1 2 3 4 5 6 7 8 9", show_default=True, help="What each sound holds.")
@background_option
@out_option
def xm2vts(
    folder: Path, protocol: str, face: str, voice: str, words: str, backgrounds: Sequence[Path], out: Path
) -> None:
    """XM2VTS under the Lausanne protocol. --face and --voice are patterns of paths inside FOLDER."""
    from doorward_trainer.manifest import split_words
    from doorward_trainer.protocols.lausanne import SETS, Layout, lausanne_rows

    configuration, experts = SETS.get(protocol, (protocol, ()))
    if experts and not (face and voice):
        raise click.UsageError(f"Set {protocol} needs both --face and --voice.")
    if not (face or voice):
        raise click.UsageError("Give --face, --voice or both.")
    _save(lausanne_rows(Layout(folder, face, voice, split_words(words)), configuration), backgrounds, out)
    if experts:
        click.echo(f"For set {protocol}, evaluate it with: --recipe paper --experts {','.join(experts)}")


@command.command()
@folder_argument
@click.option("--impostor", help="The subject who is not enrolled.  [default: the last by name]")
@background_option
@out_option
def m2vts(folder: Path, impostor: str | None, backgrounds: Sequence[Path], out: Path) -> None:
    """M2VTS as Jourlin et al. split it. Its digits are French, so give French --background speech."""
    from doorward_trainer.protocols.m2vts import m2vts_rows

    _save(m2vts_rows(folder, impostor), backgrounds, out)
    click.echo("As in the paper, evaluate it with: --recipe paper --experts hmm,lips --fusion weighted-sum")


@command.command("speech-commands")
@folder_argument
@click.option(
    "--digits",
    default="zero,one,two,three,four,five,six,seven,eight,nine",
    show_default=True,
    help="The folders of the digits from 0 to 9.",
)
@takes_option
@background_option
@out_option
def speech_commands(
    folder: Path, digits: str, takes: int | None, backgrounds: Sequence[Path], out: Path
) -> None:
    """Background speech from a folder for each word, as in Speech Commands."""
    from doorward_trainer.manifest import split_words
    from doorward_trainer.protocols.spoken_digits import speech_commands_rows

    names = split_words(digits)
    if not len(names) == len(set(names)) == 10:
        raise click.BadParameter("give ten different names, separated by commas.", param_hint="--digits")
    _save(speech_commands_rows(folder, names, takes), backgrounds, out)


@command.command()
@folder_argument
@takes_option
@background_option
@out_option
def audiomnist(folder: Path, takes: int | None, backgrounds: Sequence[Path], out: Path) -> None:
    """Background speech from files named DIGIT_SPEAKER_TAKE, as in AudioMNIST."""
    from doorward_trainer.protocols.spoken_digits import audiomnist_rows

    _save(audiomnist_rows(folder, takes), backgrounds, out)


@command.command()
@folder_argument
@click.option(
    "--enrol",
    type=click.IntRange(min=1),
    help="Enrol with this many of each person's recordings and test on the rest.  [default: all background]",
)
@background_option
@out_option
def folders(folder: Path, enrol: int | None, backgrounds: Sequence[Path], out: Path) -> None:
    """Photos, sounds and videos in a folder for each person.

    The words of a recording stand in a .txt file of the same name, or end its name, as in hall_4-7-2-9.mp4.
    """
    from doorward_trainer.protocols.folders import folder_rows

    _save(folder_rows(folder, enrol), backgrounds, out)


def _save(rows: "list[Row]", backgrounds: Sequence[Path], out: Path) -> None:
    from doorward_trainer.manifest import count_trials, read_manifest, write_manifest

    if out.exists():
        raise DoorwardError(f"{out} already exists. Delete it, or choose another --out.")
    for medium in ([row.face for row in rows if row.face], [row.voice for row in rows if row.voice]):
        missing = [path for path in medium if not path.is_file()]
        if missing and len(missing) == len(medium):
            raise DoorwardError(f"No file like {missing[0]} exists. Check the folder and the pattern.")
        if missing:
            click.echo(f"Warning: {len(missing):,} files are missing, such as {missing[0]}.", err=True)
    for path in backgrounds:
        extra = [row for row in read_manifest(path) if row.role == "background"]
        if not extra:
            raise DoorwardError(f"{path} has no background rows. Give another --background.")
        # Two databases often both have a speaker 01, who is not the same person.
        rows = [*rows, *(replace(row, person=f"{path.stem}-{row.person}") for row in extra)]
    out.parent.mkdir(parents=True, exist_ok=True)
    write_manifest(out, rows)
    roles = ", ".join(f"{count:,} {role}" for role, count in Counter(row.role for row in rows).items())
    click.echo(f"{out}: {len({row.person for row in rows}):,} people; rows: {roles}.")
    for role in ("dev", "test"):
        genuine, impostor = count_trials(rows, role)
        if genuine or impostor:
            click.echo(f"Trials in {role}: {genuine:,} genuine and {impostor:,} impostor.")
