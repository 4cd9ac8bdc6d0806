"""`doorward calibrate`."""

import math
from pathlib import Path

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands._site import opened, site_option


@click.command()
@site_option
def command(folder: Path) -> None:
    """Measure the site's error rates on its own enrolments. Nothing is changed."""
    from tqdm import tqdm

    from doorward_trainer.evaluation.site_trials import SiteTrials, closeness, upper_bound

    with opened(folder) as site:
        names = {person_id: person.member.name for person_id, person in site.state.people.items()}
        if not names:
            raise DoorwardError(f"Nobody is enrolled in {folder}. Run `doorward enrol` first.")
        rate = site.state.rules.false_accept_rate
        trials = SiteTrials(site.pack(), site.networks(), site.templates(), rate)
        results = [trials.of(*each) for each in tqdm(site.recordings(), "People", len(names), disable=None)]

    def report(title: str, errors: list[bool]) -> None:
        bound = f"; the true rate may be up to {upper_bound(sum(errors), len(errors)):.1%}" if errors else ""
        click.echo(f"{title}: {sum(errors)} of {len(errors)} recordings{bound}.")

    report("Not recognised", [not passed for each in results for passed in each.recognised])
    for each in results:
        if not all(each.recognised):
            click.echo(f"  {names[each.person]} needs more recordings: `doorward enrol --add`.")
    if pairs := [(each.person, each.nearest) for each in results if each.nearest]:
        report("Taken for someone else", [taken for each in results for taken in each.taken_for_another])
        person, other = min(pairs, key=lambda pair: closeness(pair[1]))
        click.echo(
            f"Most confusable: {names[person]} as {names[other.person]}, scoring as 1 stranger in "
            f"{1 / closeness(other):,.0f} would. A search needs 1 in {len(names) / rate:,.0f}."
        )
    else:
        click.echo("False accepts cannot be measured without a second person.")
    click.echo(
        "These bounds (95%) flatter the door: one person's recordings are not independent, they mostly share "
        "one sitting, and they are longer than an answer. Showing the site's rate of 1 false accept in "
        f"{1 / rate:,.0f} would take {math.log(0.05) / math.log1p(-rate):,.0f} strangers and no error."
    )
