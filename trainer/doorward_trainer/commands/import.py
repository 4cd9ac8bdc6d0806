"""`doorward import`"""  # noqa: N999

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward_trainer.commands._site import changing, site_option

if TYPE_CHECKING:
    from doorward_trainer.importing.cells import DateOrder
    from doorward_trainer.importing.plan import Plan


@click.command()
@click.argument("sheet", type=click.Path(dir_okay=False, path_type=Path))
@site_option
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option(
    "--dates", type=click.Choice(["day-first", "month-first"]), help="How to read a date such as 01/02/2030."
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out. Repeat for more.")
def command(
    sheet: Path, folder: Path, dry_run: bool, dates: "DateOrder | None", ignore: tuple[str, ...]
) -> None:
    """Take people and their rules from a spreadsheet saved as CSV.

    It needs the column `name`, and may have doors, groups, hours, from, until, codes, pace and suspended.
    An empty cell leaves that rule as it is. New people keep their rules until they enrol.
    """
    from doorward_trainer.importing.plan import plan_import
    from doorward_trainer.site.state import SiteState

    plan = plan_import(SiteState.read(folder), sheet, dates, ignore)
    if dry_run or not plan.changes:
        _show(plan, "Nothing was changed.")
        return
    with changing(folder) as site:
        if site.state.serial != plan.state.serial:
            plan = plan_import(site.state, sheet, dates, ignore)
        site.commit(plan.state)
        waiting = any(not change.enrolled for change in plan.changes)
        _show(plan, "Enrol each new person with `doorward enrol NAME`." if waiting else "")


def _show(plan: "Plan", ending: str) -> None:
    from doorward_trainer.site.wording import describe_rules

    lines = []
    for change in plan.changes:
        lines.append(
            f"{'changed' if change.before else 'new':<8}{change.after.name}: {describe_rules(change.after)}"
        )
        if change.before:
            lines.append(f"{'':<8}  was: {describe_rules(change.before)}")
    new = sum(change.before is None for change in plan.changes)
    lines.append(
        f"{new} new, {len(plan.changes) - new} changed, {plan.unchanged} unchanged. {ending}".strip()
    )
    click.echo("\n".join(lines))
    for note in plan.notes:
        click.echo(f"Note: {note}", err=True)
