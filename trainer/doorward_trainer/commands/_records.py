"""What the commands that read the doors' audit records share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward.command_line import user_name
from doorward_trainer.commands._fleet import connected
from doorward_trainer.commands._site import ask_passphrase

if TYPE_CHECKING:
    from doorward_trainer.records.copy import AuditCopy
    from doorward_trainer.site.state import SiteState

offline_option = click.option("--offline", is_flag=True, help="Ask no door; use the records fetched before.")


def current_copy(folder: Path, state: "SiteState", *, offline: bool) -> "AuditCopy":
    """Fetch what is new, and say whose records may be missing."""
    from doorward_trainer.records.copy import AuditCopy
    from doorward_trainer.records.search import Search, find
    from doorward_trainer.records.trends import trends

    copy = AuditCopy(folder)
    if not offline:
        for door, fault in _fetch(folder, state, copy).items():
            click.echo(f"The newest records of {door} may be missing. {fault}", err=True)
        trends(copy, state)  # keeps the first scores that are about to expire
    copy.prune()
    if list(find(copy, state, Search(kind="log-faults"), limit=1)):
        click.echo(
            "A door's log was altered or replaced, or has a gap: `doorward audit --kind log-faults`.",
            err=True,
        )
    return copy


def _fetch(folder: Path, state: "SiteState", copy: "AuditCopy") -> dict[str, str]:
    from doorward_trainer.records.fetching import fetch_records
    from doorward_trainer.site.folder import read_keys

    if not state.doors:
        click.echo("No door is paired. Add one with `doorward door add NAME`.", err=True)
        return {}
    keys = read_keys(folder, ask_passphrase)
    with connected(folder) as fleet:
        online = [door.name for door in fleet.doors() if door.online]
        absent = {name: "It is offline." for name in state.doors if name not in online}
        return absent | fetch_records(copy, fleet, keys, online, user_name())
