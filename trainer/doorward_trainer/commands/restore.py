"""`doorward restore`"""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from doorward.command_line import user_name
from doorward.errors import DoorwardError
from doorward_trainer.commands._fleet import connected, pushing
from doorward_trainer.commands._site import ask_passphrase, backup_passphrase, note, opened, site_option


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@site_option
@click.option(
    "--without", multiple=True, metavar="DOOR", help="Retire this door, which is gone, without asking it."
)
@click.option(
    "--broker-files",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only write the broker's files from the backup to this new folder, to set it up again.",
)
def command(file: Path | None, folder: Path, without: tuple[str, ...], broker_files: Path | None) -> None:
    """Make a site from a backup, learning first from its doors who has been removed since.

    Without FILE, do the same for a site's folder that was copied or put back by other means.
    """
    from doorward_trainer.site.folder import check_vacant

    if broker_files:
        if not file:
            raise click.UsageError("--broker-files needs the backup's FILE.")
        _write_broker_files(file, broker_files)
        return
    ask = functools.cache(ask_passphrase)
    if file:
        check_vacant(folder)
        # It gets its name only once it has caught up, so no command can ever use it as it was.
        with _unpacked(file, beside=folder) as unpacked:
            _catch_up(unpacked, ask, without)
            unpacked.replace(folder)
    else:
        _catch_up(folder, ask, without)
    note(folder, "restored")
    with pushing(opened(folder, ask)) as site:
        site.commit(site.state)
        click.echo(f"{folder} is restored, with {len(site.state.people)} enrolled.")


@contextmanager
def _unpacked(file: Path, *, beside: Path) -> Iterator[Path]:
    from doorward_trainer.site.backup import unpack_backup

    beside.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=beside.parent, prefix=".restoring-") as scratch:
        (unpacked := Path(scratch, "site")).mkdir(mode=0o700)
        unpack_backup(file, backup_passphrase(new=False), unpacked)
        yield unpacked


def _write_broker_files(file: Path, target: Path) -> None:
    """A restore needs the broker, whose only other copy may have been lost with the site."""
    from doorward_trainer.broker.mosquitto import SERVER_FOLDER
    from doorward_trainer.broker.plan import BROKER_FOLDER

    if target.exists():
        raise DoorwardError(f"{target} exists. Give --broker-files a new folder.")
    with _unpacked(file, beside=target) as unpacked:
        if not (server := unpacked / BROKER_FOLDER / SERVER_FOLDER).is_dir():
            raise DoorwardError(f"The site in {file} has no broker of its own. Leave out --broker-files.")
        server.replace(target)
    click.echo(
        f"Run `sudo deploy/install.sh broker {target}` on a machine with the broker's old name, and delete "
        "that folder. Once the doors are back, restore without --broker-files."
    )


def _catch_up(folder: Path, ask: Callable[[], str], without: tuple[str, ...]) -> None:
    from doorward_trainer.fleet.login import existing_broker, has_broker
    from doorward_trainer.fleet.recovery import catch_up

    blind = "No door could be asked. Check `doorward people` for anyone whom you have forgotten since."
    with opened(folder, ask) as site, ExitStack() as stack:
        if not has_broker(folder):
            click.echo(blind)
            return
        is_ours = existing_broker(folder) is None
        try:
            fleet = stack.enter_context(connected(folder))
        except DoorwardError as error:
            cure = " If the broker is lost too, --broker-files gets its files from a backup." * is_ours
            raise DoorwardError(f"Nothing was restored. {error}{cure}") from error
        lessons = catch_up(site, fleet, user_name(), without)
    news: dict[str, Sequence[str]] = {
        "Learnt from": lessons.asked,
        "Removed since, and now erased": lessons.removed,
        "Enrolled since, and must enrol again": lessons.lost,
        "Doors retired since": lessons.retired,
        "Doors retired now": without,
        "Doors added since, whose files `doorward door add` must write again": lessons.added,
    }
    for label, names in news.items():
        if names:
            click.echo(f"{label}: {', '.join(names)}.")
    if not lessons.asked:
        click.echo(blind)
    if is_ours:
        click.echo(
            "The broker's accounts are the backup's. Check `doorward broker list` for any that you have "
            "removed since, then install the broker's files again."
        )
