"""Options that the commands of a site share."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from doorward.command_line import user_name
from doorward_trainer.commands._fleet import pushing

if TYPE_CHECKING:
    from doorward.formats.pack import Pack
    from doorward.formats.roster import Member
    from doorward_trainer.site.folder import Site

Function = TypeVar("Function", bound=Callable[..., None])

PASSPHRASE_VARIABLE = "DOORWARD_PASSPHRASE"
BACKUP_PASSPHRASE_VARIABLE = "DOORWARD_BACKUP_PASSPHRASE"

site_option = click.option(
    "--site",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="site",
    envvar="DOORWARD_SITE",
    show_default=True,
    show_envvar=True,
    help="The site's folder.",
)


@contextmanager
def opened(folder: Path, ask: Callable[[], str] | None = None) -> Iterator["Site"]:
    """Hold the site, and record who changes it."""
    from doorward_trainer.records.changes import recording
    from doorward_trainer.site.folder import open_site

    with open_site(folder, ask or ask_passphrase) as site, recording(site, user_name()):
        yield site


def note(folder: Path, event: str, **details: object) -> None:
    """Record a deed that leaves the site's people, rules, doors and keys as they are."""
    from doorward_trainer.records.changes import record

    record(folder, user_name(), (event, details))


def changing(folder: Path, ask: Callable[[], str] | None = None) -> AbstractContextManager["Site"]:
    """As `opened`, and any change then goes to the doors."""
    return pushing(opened(folder, ask))


def ask_passphrase() -> str:
    return os.environ.get(PASSPHRASE_VARIABLE) or str(click.prompt("Site passphrase", hide_input=True))


def backup_passphrase(*, new: bool) -> str:
    return os.environ.get(BACKUP_PASSPHRASE_VARIABLE) or str(
        click.prompt("Backup passphrase", hide_input=True, confirmation_prompt=new)
    )


def login_options(function: Function) -> Function:
    password = click.option("--password-file", type=click.Path(path_type=Path), help="Holds its password.")
    return click.option("--username", help="Its account at a broker of your own.")(password(function))


def read_login(username: str | None, password_file: Path | None) -> tuple[str, str] | None:
    from doorward.settings.file import read_text

    if username and password_file:
        return username, read_text(password_file).partition("\n")[0].removesuffix("\r")
    if username or password_file:
        raise click.UsageError("Give --username and --password-file together.")
    return None


def new_passphrase() -> str:
    question = "New passphrase (empty for none)"
    return str(click.prompt(question, "", hide_input=True, confirmation_prompt=True, show_default=False))


def named_pack(name: str) -> "Pack":
    from doorward.formats.pack import Pack

    return Pack.shipped() if name == "shipped" else Pack.read(Path(name))


_DAY = click.DateTime(["%Y-%m-%d"])
_RULE_OPTIONS = (
    click.option("--group", "groups", multiple=True, help="Admit at this group's doors, not at all."),
    click.option(
        "--hours", multiple=True, help="Admit only then, as 'mon-fri 08:00-18:00'. Repeat for more."
    ),
    click.option("--from", "first_day", type=_DAY, help="The first day of a pass."),
    click.option("--until", "last_day", type=_DAY, help="The last day of a pass."),
    click.option("--pace", type=click.FloatRange(1, 4), help="Allow this many times as long to answer."),
    click.option("--code", "codes", multiple=True, help="A card or keypad number that claims this identity."),
)


def rule_options(*door_flags: str) -> Callable[[Function], Function]:
    doors = click.option(
        *door_flags, "doors", multiple=True, help="Admit at this door alone. Repeat for more."
    )

    def decorate(function: Function) -> Function:
        for option in reversed((doors, *_RULE_OPTIONS)):
            function = option(function)
        return function

    return decorate


def with_rules(member: "Member", options: dict[str, Any]) -> "Member":
    """Apply the values of `rule_options`. Each that was given replaces the rule of its kind."""
    from doorward_trainer.site.wording import parse_hours

    changes = {
        name: value.date() if isinstance(value, datetime) else value
        for name, value in options.items()
        if value
    }
    if "hours" in changes:
        changes["hours"] = tuple(map(parse_hours, options["hours"]))
    if "groups" in changes and member.doors == "all":
        changes.setdefault("doors", ())
    return member.changed(**changes)
