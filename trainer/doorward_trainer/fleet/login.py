"""How the site and its doors log in: at the broker that `doorward broker` sets up, or at the user's own."""

from pathlib import Path
from typing import Literal

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.signing import Record
from doorward.settings.door import BrokerSettings
from doorward_trainer.broker.accounts import Account
from doorward_trainer.broker.plan import BROKER_FOLDER, PLAN_FILE, Plan
from doorward_trainer.site.state import site_file

EXISTING_FILE = "existing.json"


class Login(Record):
    """The fields of a [broker] table that names no other file."""

    version: Literal[1] = 1
    host: str
    port: int
    username: str | None = None
    password: str | None = None
    ca: str | None = None

    @classmethod
    def at(cls, plan: Plan, account: Account) -> "Login":
        return cls(
            host=plan.listeners.hosts[0],
            port=plan.listeners.port,
            username=account.username,
            password=plan.account(account.username).password,
            ca=plan.authority.certificate,
        )

    @property
    def table(self) -> dict[str, object]:
        return self.model_dump(exclude={"version"}, exclude_none=True)


def site_account() -> Account:
    return Account(role="site", name="operator")


def use_broker(folder: Path, settings: BrokerSettings) -> None:
    """Name a broker that the user runs, and the site's own account there."""
    host, port = settings.address
    ca = settings.ca_file.read_text(encoding="utf-8-sig") if settings.ca_file else settings.ca
    login = Login(host=host, port=port, username=settings.username, password=settings.password, ca=ca)
    (folder / BROKER_FOLDER).mkdir(mode=0o700, exist_ok=True)
    write_atomically(folder / BROKER_FOLDER / EXISTING_FILE, login.model_dump_json(indent=1).encode())


def existing_broker(folder: Path) -> Login | None:
    path = folder / BROKER_FOLDER / EXISTING_FILE
    return Login.from_json(path.read_bytes(), str(path)) if path.exists() else None


def has_broker(folder: Path) -> bool:
    return any((folder / BROKER_FOLDER / name).exists() for name in (PLAN_FILE, EXISTING_FILE))


def own_plan(folder: Path) -> Plan:
    site_file(folder)
    if not has_broker(folder):
        raise DoorwardError(
            "The site has no broker yet. Set one up with `doorward broker init --host NAME`, "
            "or name your own with `doorward broker use`."
        )
    return Plan.read(folder / BROKER_FOLDER)


def operator_login(folder: Path) -> BrokerSettings:
    return BrokerSettings.model_validate(
        (existing_broker(folder) or Login.at(own_plan(folder), site_account())).table
    )
