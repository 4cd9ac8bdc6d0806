"""`doorward rules`"""

from pathlib import Path
from typing import Any

import click

from doorward_trainer.commands._site import changing, rule_options, site_option, with_rules

_FIELDS = {
    "doors": "doors",
    "groups": "groups",
    "hours": "hours",
    "from": "first_day",
    "until": "last_day",
    "codes": "codes",
}


@click.command()
@click.argument("name")
@site_option
@rule_options("--door", "--only-door")
@click.option(
    "--suspend/--resume", "suspended", default=None, help="Refuse them for now, or admit them again."
)
@click.option(
    "--clear",
    type=click.Choice(list(_FIELDS)),
    multiple=True,
    help="Lift this rule. With `doors`, every door admits them.",
)
@click.option("--rename", metavar="NAME", help="Change the name that is shown.")
def command(
    name: str,
    folder: Path,
    suspended: bool | None,
    clear: tuple[str, ...],
    rename: str | None,
    **rules: Any,  # noqa: ANN401
) -> None:
    """Show or change where and when a person may enter.

    Each option replaces the rule of its kind, and leaves the others:

    \b
        doorward rules Ada --door workshop --hours 'tue 09:00-12:00' --until 2030-06-30
    """
    from doorward.formats.roster import Member
    from doorward_trainer.site.wording import describe_rules

    with changing(folder) as site:
        person_id = site.state.find(name)
        before = site.state.people[person_id].member
        changes = {_FIELDS[rule]: Member.model_fields[_FIELDS[rule]].default for rule in clear}
        changes |= {
            key: value for key, value in (("suspended", suspended), ("name", rename)) if value is not None
        }
        member = with_rules(before.changed(**changes), rules)
        if member != before:
            site.set_member(person_id, member)
        click.echo(f"{member.name}: {describe_rules(member)}.")
