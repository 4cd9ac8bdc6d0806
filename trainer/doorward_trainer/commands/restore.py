"""`doorward restore`"""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from doorward.command_line import user_name
from doorward_trainer.commands._fleet import connected, pushing
from doorward_trainer.commands._site import ask_passphrase, backup_passphrase, note, opened, site_option


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@site_option
@click.option("--without", multiple=True, metavar="DOOR", help="Do not wait for this door, which is gone.")
def command(file: Path | None, folder: Path, without: tuple[str, ...]) -> None:
    """Make a site from a backup, learning first from its doors who has been removed since.

    Without FILE, do the same for a site's folder that was copied or put back by other means.
    """
    from doorward_trainer.site.backup import unpack_backup
    from doorward_trainer.site.folder import check_vacant

    ask = functools.cache(ask_passphrase)
    if file:
        check_vacant(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        # It gets its name only once it has caught up, so no command can ever use it as it was.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".restoring-") as scratch:
            (unpacked := Path(scratch, "site")).mkdir(mode=0o700)
            unpack_backup(file, backup_passphrase(new=False), unpacked)
            _catch_up(unpacked, ask, without)
            unpacked.replace(folder)
    else:
        _catch_up(folder, ask, without)
    note(folder, "restored")
    with pushing(opened(folder, ask)) as site:
        site.commit(site.state)
        click.echo(f"{folder} is restored, with {len(site.state.people)} enrolled.")


def _catch_up(folder: Path, ask: Callable[[], str], without: tuple[str, ...]) -> None:
    from doorward_trainer.fleet.login import has_broker
    from doorward_trainer.fleet.recovery import catch_up

    blind = "No door could be asked. Check `doorward people` for anyone whom you have forgotten since."
    with opened(folder, ask) as site:
        if not has_broker(folder):
            click.echo(blind)
            return
        with connected(folder) as fleet:
            lessons = catch_up(site, fleet, user_name(), without)
    news = {
        "Learnt from": lessons.asked,
        "Removed since, and now erased": lessons.removed,
        "Enrolled since, and must enrol again": lessons.lost,
        "Doors retired since": lessons.retired,
        "Doors added since, whose files `doorward door add` must write again": lessons.added,
    }
    for label, names in news.items():
        if names:
            click.echo(f"{label}: {', '.join(names)}.")
    if not lessons.asked:
        click.echo(blind)
