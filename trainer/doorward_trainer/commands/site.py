"""`doorward site`"""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import click

from doorward_trainer.commands._site import changing, new_passphrase, site_option


def rate(text: str) -> float:
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError) as error:
        raise click.BadParameter(f"{text!r} is not a rate. Write it as 1/10000 or 0.0001.") from error


@click.command()
@site_option
@click.option(
    "--false-accepts", type=rate, help="The share of strangers' attempts that may succeed, as 1/10000."
)
@click.option("--time-zone", help="Of the weekly hours and the dates, such as Europe/Zurich.")
@click.option(
    "--max-roster-age",
    type=click.FloatRange(0),
    metavar="DAYS",
    help="Doors admit nobody once their release is this old. 0 lifts the limit.",
)
@click.option("--passphrase", is_flag=True, help="Ask for a new passphrase.")
def command(
    folder: Path,
    false_accepts: float | None,
    time_zone: str | None,
    max_roster_age: float | None,
    passphrase: bool,
) -> None:
    """Show or change what holds for the whole site."""
    from doorward.face.network_files import EMBEDDER, door_files

    given = {"false_accept_rate": false_accepts, "time_zone": time_zone}
    changes: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if max_roster_age is not None:
        changes["max_age_days"] = max_roster_age or None
    with changing(folder) as site:
        rules = site.state.rules.changed(**changes)
        if passphrase:
            site.set_keys(replace(site.keys, passphrase=new_passphrase()))
        if changes:
            site.commit(site.state.changed(rules=rules))
        facts = {
            "Site": f"{site.state.site}, serial {site.state.serial}",
            "People": f"{len(site.state.people)} enrolled, {len(site.state.removed)} removed",
            "False accepts": f"1 in {1 / rules.false_accept_rate:,.0f} attempts",
            "Time zone": rules.time_zone,
            "Roster age limit": f"{rules.max_age_days:g} days" if rules.max_age_days else "none",
            "Pack": site.pack_name,
            "Face embedding": "present" if EMBEDDER in door_files(site.models_folder()) else "absent",
        } | {f"Group {group}": ", ".join(doors) for group, doors in rules.group_doors.items()}
        for label, fact in facts.items():
            click.echo(f"{label + ':':<18} {fact}")
