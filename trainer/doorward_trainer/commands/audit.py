"""`doorward audit`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward_trainer.commands._records import current_copy, offline_option
from doorward_trainer.commands._site import note, site_option

if TYPE_CHECKING:
    from doorward_trainer.records.search import Found
    from doorward_trainer.site.state import SiteState

SHOWN_RECORDS = 50
_DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@site_option
@click.option("--person", help="Part of a name, or an id.")
@click.option("--door", help="Only this door's records.")
@click.option(
    "--kind", type=click.Choice(["decisions", "granted", "refused", "lock", "operations", "log-faults"])
)
@click.option("--from", "first", type=_DAY, help="The first day, in the site's time zone.")
@click.option("--until", "last", type=_DAY, help="The last day.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write every match as CSV.",
)
@offline_option
def command(
    folder: Path,
    person: str | None,
    door: str | None,
    kind: str | None,
    first: datetime | None,
    last: datetime | None,
    out: Path | None,
    offline: bool,
) -> None:
    """Search or export the audit records of all doors."""
    from doorward.formats.archive import write_atomically
    from doorward_trainer.records.search import Search, export_csv, find
    from doorward_trainer.site.state import SiteState

    state = SiteState.read(folder)
    copy = current_copy(folder, state, offline=offline)
    search = Search(door, person, kind, None, first.date() if first else None, last.date() if last else None)
    if out is None:
        _show(list(find(copy, state, search, limit=SHOWN_RECORDS + 1)), state)
        return
    if str(out) == "-":
        sys.stdout.buffer.writelines(export_csv(find(copy, state, search), state))
    else:
        write_atomically(out, b"".join(export_csv(find(copy, state, search), state)))
    note(folder, "export")


def _show(records: list["Found"], state: "SiteState") -> None:
    from zoneinfo import ZoneInfo

    from doorward_trainer.console.wording import for_terminal
    from doorward_trainer.records.search import names_of

    zone, names = ZoneInfo(state.rules.time_zone), names_of(state)
    for record in reversed(records[:SHOWN_RECORDS]):
        by = record.fields().get("by")
        parts = record.event, record.result, names.get(record.person or "", record.person), by and f"by {by}"
        when = datetime.fromtimestamp(record.time_s, zone)
        click.echo(
            for_terminal(
                f"{when:%Y-%m-%d %H:%M:%S}  {record.door or '(site)':<12}  {'  '.join(filter(None, parts))}"
            )
        )
    if len(records) > SHOWN_RECORDS:
        click.echo(f"These are the newest {SHOWN_RECORDS}. --out FILE writes them all.", err=True)
    elif not records:
        click.echo("No record matches.", err=True)
