"""`doorward login`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward.errors import DoorwardError
from doorward_trainer.commands._site import note, site_option

if TYPE_CHECKING:
    from doorward_trainer.console.logins import Logins


@click.group()
def command() -> None:
    """Say who may use the web console."""


@command.command()
@click.argument("name")
@site_option
@click.option("--read-only/--may-change", default=None, help="A new login may change things unless told.")
def add(name: str, folder: Path, read_only: bool | None) -> None:
    """Make a login, or give it a new password."""
    from doorward_trainer.console.logins import Login

    before = _logins(folder).find(name)
    if read_only is None:
        read_only = bool(before and before.read_only)
    password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    login = Login.new(name, password, read_only=read_only)
    _logins(folder).with_login(login).write(folder)
    note(folder, "login-set", login=login.name, read_only=read_only)
    click.echo(f"{login.name} can log in to `doorward console`{', and only look' * read_only}.")


@command.command()
@click.argument("name")
@site_option
def remove(name: str, folder: Path) -> None:
    """Remove a login, which ends its sessions at once."""
    logins = _logins(folder)
    if not logins.find(name):
        raise DoorwardError(f"There is no login {name!r}. `doorward login list` names them.")
    logins.without(name).write(folder)
    note(folder, "login-removed", login=name)
    click.echo(f"The login {name} is removed.")


@command.command("list")
@site_option
def list_logins(folder: Path) -> None:
    """List the logins."""
    lines = [f"{login.name}{' (read only)' * login.read_only}" for login in _logins(folder).logins]
    click.echo("\n".join(lines) or "There is no login. Make one with `doorward login add NAME`.")


def _logins(folder: Path) -> "Logins":
    from doorward_trainer.console.logins import Logins
    from doorward_trainer.site.state import SiteState

    SiteState.read(folder)
    return Logins.read(folder)
