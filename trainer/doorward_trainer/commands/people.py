"""`doorward people`"""

import json
from pathlib import Path

import click

from doorward_trainer.commands._site import site_option


@click.command()
@site_option
@click.option("--json", "as_json", is_flag=True, help="Print everything but the recordings, as JSON.")
def command(folder: Path, as_json: bool) -> None:
    """List who is enrolled, with their rules."""
    from doorward_trainer.site.state import SiteState
    from doorward_trainer.site.wording import describe_rules, liveness_warning

    state = SiteState.read(folder)
    people = sorted(state.people.items(), key=lambda entry: entry[1].member.name.casefold())
    if as_json:
        listing = [
            {
                "id": person_id,
                **person.member.model_dump(mode="json"),
                "consent": person.consent.model_dump(mode="json"),
                "recordings": len(person.clips),
            }
            for person_id, person in people
        ]
        click.echo(json.dumps(listing, indent=2))
        return
    for person_id, person in people:
        click.echo(f"{person_id}  {person.member.name}: {describe_rules(person.member)}")
        if warning := liveness_warning(person):
            click.echo(f"  {warning}")
    for member in state.invited:
        click.echo(f"{'(not enrolled)':<16}  {member.name}: {describe_rules(member)}")
    if not people:
        click.echo("Nobody is enrolled. Start with `doorward enrol NAME`.")
