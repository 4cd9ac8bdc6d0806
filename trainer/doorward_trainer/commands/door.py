"""`doorward door`"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from doorward_trainer.commands._fleet import connected, show_doors
from doorward_trainer.commands._site import changing, login_options, note, opened, read_login, site_option
from doorward_trainer.commands.broker import say_how_to_apply


@click.group()
def command() -> None:
    """Add, list and retire the site's doors."""


@command.command()
@click.argument("name")
@site_option
@click.option(
    "--settings",
    type=click.Path(path_type=Path),
    help="A TOML file with its lock, button, camera and so on.  [default: a door that only watches]",
)
@login_options
def add(
    name: str, folder: Path, settings: Path | None, username: str | None, password_file: Path | None
) -> None:
    """Write the file that a door is installed from. Run again, it renews the door's rights at the broker."""
    from doorward.settings.file import read_text
    from doorward_trainer.broker.mosquitto import acl
    from doorward_trainer.fleet.doors import add_door, door_account
    from doorward_trainer.fleet.login import existing_broker

    text, login = read_text(settings) if settings else "", read_login(username, password_file)
    with opened(folder) as site:
        doors = site.state.doors
        path = add_door(site, name, text, source=settings, login=login)
        if site.state.doors == doors:
            note(folder, "door-renewed", at=name)
    click.echo(f"Wrote {path}. Keep it private: whoever runs it first becomes this door.")
    if existing_broker(folder):
        click.echo(f"At your broker, the door needs these rights:\n\n{acl([door_account(path)], username)}")
    else:
        click.echo(f"Its account has these rights:\n\n{acl([door_account(path)])}")
        say_how_to_apply(folder)
    click.echo(f"On the door, run `sudo deploy/install.sh door {path}`. Then `doorward push` pairs with it.")


@command.command("list")
@site_option
@click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")
def list_doors(folder: Path, as_json: bool) -> None:
    """Show what each door runs, by its own signed receipt."""
    from doorward_trainer.site.state import SiteState

    doors = []
    if SiteState.read(folder).doors:
        with connected(folder) as fleet:
            doors = fleet.doors()
    if as_json:
        click.echo(json.dumps([asdict(door) for door in doors], indent=2))
    elif doors:
        show_doors(doors)
    else:
        click.echo("The site has no door yet. Add one with `doorward door add NAME`.")


@command.command()
@click.argument("name")
@site_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def retire(name: str, folder: Path, yes: bool) -> None:
    """Shut a stolen or dead door out of all later releases. `door add` can then give its name to another."""
    from doorward_trainer.fleet.doors import retire_door
    from doorward_trainer.fleet.login import existing_broker

    with changing(folder) as site:
        name = site.state.door(name)
        if not yes:
            click.confirm(f"Retire {name}? If it is running, it will admit nobody.", abort=True)
        retire_door(site, name)
        click.echo(f"{name} is retired. Until its broker account is gone too, it can still command its lock.")
        if existing_broker(folder):
            click.echo("Delete that account at your broker now.")
        else:
            say_how_to_apply(folder)
