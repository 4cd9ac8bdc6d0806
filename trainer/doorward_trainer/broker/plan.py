"""broker.json: everything about a site's broker. Its other files follow from this one."""

import ipaddress
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from paho.mqtt.client import topic_matches_sub
from pydantic import AfterValidator, Field, IPvAnyAddress, model_validator

from doorward.errors import DoorwardError
from doorward.formats.signing import Record
from doorward.link.presets import contract
from doorward.settings.locks import Zigbee2MqttLock
from doorward_trainer.broker.accounts import Account
from doorward_trainer.broker.certificates import Identity

BROKER_FOLDER = "broker"
PLAN_FILE = "broker.json"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _name_or_address(host: str) -> str:
    if len(host) > 253 or not re.fullmatch(r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*", host):
        try:
            ipaddress.ip_address(host.replace("%", "/"))  # A certificate has no place for an IPv6 zone.
        except ValueError as error:
            raise ValueError(f"{host!r} is no host; give one like hub.local or 192.168.1.5") from error
    return host


Port = Annotated[int, Field(ge=1, le=65_535)]


class Listeners(Record):
    hosts: tuple[Annotated[str, AfterValidator(_name_or_address)], ...] = Field(min_length=1, max_length=32)
    port: Port = 8883
    address: IPvAnyAddress | None = None  # None: every interface
    plain_port: Port = 1883
    plain_address: IPvAnyAddress | None = None

    @model_validator(mode="after")
    def _can_listen(self) -> Self:
        if self.port == self.plain_port:
            raise ValueError("--port and --plain-port are the same; change one")
        if not f"{self.address}{self.plain_address}".isprintable():  # An IPv6 zone may hold any text.
            raise ValueError("an address holds a control character; take it out")
        return self


class Plan(Record):
    version: Literal[1] = 1
    listeners: Listeners
    authority: Identity
    server: Identity
    accounts: tuple[Account, ...] = ()

    @classmethod
    def new(cls, listeners: Listeners) -> Self:
        authority = Identity.authority()
        return cls(listeners=listeners, authority=authority, server=_server(authority, listeners.hosts))

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / PLAN_FILE
        if not path.exists():
            raise DoorwardError(f"There is no {path}. Run `doorward broker init --host NAME` first.")
        return cls.from_json(path.read_bytes(), str(path))

    def with_listeners(self, listeners: Listeners) -> Self:
        """The authority stays, so no client needs a new ca.crt."""
        same_hosts = listeners.hosts == self.listeners.hosts
        server = self.server if same_hosts else _server(self.authority, listeners.hosts)
        return self.changed(listeners=listeners, server=server)

    def with_account(self, account: Account, *, new_password: bool = False) -> Self:
        """Add it, or replace the account of its name, which keeps its password."""
        accounts = {each.username: each for each in self.accounts}
        old = accounts.get(account.username)
        # A password that has travelled in the clear is no good for the TLS listener.
        if old and not new_password and (account.plain or not old.plain):
            account = account.changed(password=old.password)
        return self.changed(accounts=tuple((accounts | {account.username: account}).values()))

    def without_account(self, username: str) -> Self:
        gone = self.account(username)
        return self.changed(accounts=tuple(account for account in self.accounts if account is not gone))

    def account(self, username: str) -> Account:
        for account in self.accounts:
            if account.username == username:
                return account
        raise DoorwardError(f"There is no account {username!r}. `doorward broker list` names them.")

    @model_validator(mode="after")
    def _only_doors_command_locks(self) -> Self:
        locks = [lock for account in self.accounts for lock in account.locks]
        commands = {contract(lock).command_topic for lock in locks}
        for account in self.accounts:
            if account.role == "door":
                continue
            bridged = {f"{lock.base_topic}/#" for lock in account.locks if isinstance(lock, Zigbee2MqttLock)}
            for granted in account.access.write - bridged:
                if any(topic_matches_sub(granted, command) for command in commands):
                    raise ValueError(
                        f"{account.username} could open a lock on {granted!r}; use another topic"
                    )
        return self


def _server(authority: Identity, hosts: Sequence[str]) -> Identity:
    return authority.issue(list(dict.fromkeys([*hosts, *_LOOPBACK])))
