"""`doorward scores`"""

import shlex
from pathlib import Path

import click

from doorward_trainer.commands._records import current_copy, offline_option
from doorward_trainer.commands._site import site_option


@click.command()
@site_option
@offline_option
def command(folder: Path, offline: bool) -> None:
    """List the people whose scores are falling, and who should give new samples."""
    from doorward_trainer.records.search import Search, find
    from doorward_trainer.records.trends import BASELINE_ATTEMPTS, RECENT_ATTEMPTS, trends
    from doorward_trainer.site.state import SiteState

    state = SiteState.read(folder)
    copy = current_copy(folder, state, offline=offline)
    judged = trends(copy, state)
    falling = {person_id: trend for person_id, trend in judged.items() if trend.falling}
    for person_id, trend in falling.items():
        latest = find(copy, state, Search(person=person_id, kind="decisions"), limit=1)
        door = "".join(
            f" --door {shlex.quote(record.door)}" for record in latest if record.door in state.doors
        )
        name = state.people[person_id].member.name
        click.echo(f"{name}: the fused score has fallen from {trend.baseline:.3g} to {trend.recent:.3g}.")
        click.echo(f"  Record new samples with: doorward enrol {person_id} --add{door}")
    click.echo(
        f"Scores are falling for {len(falling)} of the {len(judged)} people who have been recognised "
        f"{BASELINE_ATTEMPTS + RECENT_ATTEMPTS} times since their last samples."
    )
