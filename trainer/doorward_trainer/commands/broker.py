"""`doorward broker`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorward_trainer.commands._site import Function, login_options, note, opened, read_login, site_option

if TYPE_CHECKING:
    from doorward_trainer.broker.accounts import Account
    from doorward_trainer.broker.plan import Plan

_ACCOUNT_PARAMETERS = (
    click.argument(
        "role",
        type=click.Choice(
            ["door", "lock", "site", "operator", "dashboard", "display", "trigger", "home-assistant"]
        ),
    ),
    click.argument("name"),
    click.option(
        "--settings",
        multiple=True,
        type=click.Path(path_type=Path),
        help="For a door or its lock: the door.toml. A lock that serves more doors takes each.",
    ),
    click.option("--door", "doors", multiple=True, help="Keep it to this door, not all. Repeat for more."),
    click.option("--topic", "topics", multiple=True, help="For a trigger: a topic named in [[triggers]]."),
)


def _account_parameters(function: Function) -> Function:
    for parameter in reversed(_ACCOUNT_PARAMETERS):
        function = parameter(function)
    return function


@click.group()
def command() -> None:
    """Set up Mosquitto, with TLS and an account for each door, lock and dashboard."""


@command.command()
@site_option
@click.option("--host", "hosts", multiple=True, help="A name or address that clients use. Repeat for more.")
@click.option("--port", type=int, help="For TLS.  [default: 8883]")
@click.option("--address", help="Listen on this address alone.")
@click.option("--plain-port", type=int, help="For locks without TLS, if there are any.  [default: 1883]")
@click.option("--plain-address", help="Listen for those locks on this address alone.")
def init(folder: Path, **options: object) -> None:
    """Make the certificates. Run again, it changes what is given and keeps the rest, accounts included."""
    from doorward_trainer.broker.plan import BROKER_FOLDER, PLAN_FILE, Listeners, Plan
    from doorward_trainer.fleet.login import EXISTING_FILE, site_account

    given = {name: value for name, value in options.items() if value not in (None, ())}

    def planned(broker: Path) -> Plan:
        if (broker / PLAN_FILE).exists():
            plan = Plan.read(broker)
            return plan.with_listeners(plan.listeners.changed(**given)).with_account(site_account())
        if "hosts" not in given:
            raise click.UsageError("Give --host: the name or address by which doors will reach the broker.")
        return Plan.new(Listeners.checked(**given)).with_account(site_account())

    _change(folder, planned)
    (folder / BROKER_FOLDER / EXISTING_FILE).unlink(missing_ok=True)
    note(folder, "broker-set")
    click.echo(f"The broker's files are in {folder / BROKER_FOLDER}. Add doors with `doorward door add`.")
    say_how_to_apply(folder)


@command.command()
@site_option
@click.option("--host", required=True, help="Its name or address, as the doors also reach it.")
@click.option("--port", type=int, help="[default: 1883, or 8883 with --ca-file]")
@click.option("--ca-file", type=click.Path(path_type=Path), help="Use TLS, and trust this certificate.")
@login_options
def use(folder: Path, username: str | None, password_file: Path | None, **address: object) -> None:
    """Use a broker that you already have, such as Home Assistant's, with this account for the site."""
    from pydantic import ValidationError

    from doorward.errors import DoorwardError
    from doorward.formats.signing import first_fault
    from doorward.link.broker import mqtt_client
    from doorward.settings.door import BrokerSettings
    from doorward_trainer.broker import mosquitto
    from doorward_trainer.fleet.login import site_account, use_broker

    user, password = read_login(username, password_file) or (None, None)
    try:
        settings = BrokerSettings.model_validate(address | {"username": user, "password": password})
    except ValidationError as error:
        raise DoorwardError(f"Not accepted: {first_fault(error)}.") from error
    mqtt_client(settings, "")  # refuses a file that is no certificate
    with opened(folder):
        use_broker(folder, settings)
    note(folder, "broker-set", host=settings.address[0])
    click.echo(f"At your broker, the site needs these rights:\n\n{mosquitto.acl([site_account()], user)}")
    click.echo("Add doors with `doorward door add`.")


@command.command()
@_account_parameters
@site_option
@click.option("--plain", is_flag=True, help="For a lock without TLS: use the plain listener.")
@click.option("--new-password", is_flag=True, help="Replace the password of an account that exists.")
def add(folder: Path, new_password: bool, **options: object) -> None:
    """Add an account, or renew its rights. Its password is made for it, and put in a file."""
    from doorward_trainer.broker import mosquitto
    from doorward_trainer.broker.plan import BROKER_FOLDER, Plan

    account = _account(options)
    plan = _change(folder, lambda broker: Plan.read(broker).with_account(account, new_password=new_password))
    note(folder, "account-set", account=account.username, new_password=new_password)
    files = " and ".join(mosquitto.client_files(plan, account))
    home = folder / BROKER_FOLDER / mosquitto.ACCOUNTS_FOLDER / account.username
    click.echo(f"The account {account.username} has {files} in {home}.")
    if account.role == "door" or any(lock.kind == "doorward" for lock in account.locks):
        click.echo(f"Its {account.role}.toml needs this table:\n\n{mosquitto.broker_table(plan, account)}")
    say_how_to_apply(folder)


@command.command()
@click.argument("username")
@site_option
def remove(username: str, folder: Path) -> None:
    """Remove an account."""
    from doorward_trainer.broker.plan import Plan

    _change(folder, lambda broker: Plan.read(broker).without_account(username))
    note(folder, "account-removed", account=username)
    click.echo(f"The account {username} is removed.")
    say_how_to_apply(folder)


@command.command("list")
@site_option
def list_accounts(folder: Path) -> None:
    """Show every account and its rights."""
    from doorward_trainer.broker import mosquitto
    from doorward_trainer.broker.plan import BROKER_FOLDER, Plan

    for account in Plan.read(folder / BROKER_FOLDER).accounts:
        listener = "without TLS" if account.plain else "over TLS"
        click.echo(f"# The {account.role} {account.name}, {listener}\n{mosquitto.acl([account])}")


@command.command()
@_account_parameters
def acl(**options: object) -> None:
    """Print the rights that an account needs, for a broker that you already have."""
    from doorward_trainer.broker import mosquitto

    click.echo(mosquitto.acl([_account(options)]), nl=False)


def _account(options: dict[str, Any]) -> "Account":
    from doorward_trainer.broker.accounts import Account, Wiring

    wirings = tuple(map(Wiring.read, options.pop("settings")))
    return Account.checked(wirings=wirings, **options)


def _change(folder: Path, planned: Callable[[Path], "Plan"]) -> "Plan":
    from doorward_trainer.broker.mosquitto import write_plan
    from doorward_trainer.broker.plan import BROKER_FOLDER

    with opened(folder):
        plan = planned(folder / BROKER_FOLDER)
        write_plan(folder / BROKER_FOLDER, plan)
    return plan


def say_how_to_apply(folder: Path) -> None:
    from doorward_trainer.broker.mosquitto import SERVER_FOLDER
    from doorward_trainer.broker.plan import BROKER_FOLDER

    server = folder / BROKER_FOLDER / SERVER_FOLDER
    click.echo(f"It takes effect with `sudo deploy/install.sh broker {server}` on the broker's machine.")
