"""A plan as Mosquitto's files, and as the files that each client needs."""

import base64
import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

from doorward.formats.archive import write_atomically
from doorward_trainer.broker.accounts import Account
from doorward_trainer.broker.plan import PLAN_FILE, Plan

SERVER_FOLDER = "server"
ACCOUNTS_FOLDER = "accounts"
CA_FILE = "ca.crt"
# Where deploy/install.sh puts the server's files.
INSTALLED_IN = PurePath("/etc/mosquitto/doorward")
# Mosquitto's own count. The passwords are random, so stretching them adds nothing.
_HASH_ROUNDS = 101

_SETTINGS = """\
# Written by `doorward broker`, and replaced whenever it is installed.
per_listener_settings true
set_tcp_nodelay true
# An unlock is sent at QoS 0, and must never wait for a lock that is away.
queue_qos0_messages false
max_packet_size 2000000

listener {listener}
certfile {folder}/server.crt
keyfile {folder}/server.key
allow_anonymous false
password_file {folder}/passwords
acl_file {folder}/acl
"""
_PLAIN_SETTINGS = """
# For locks without TLS. It knows no other account.
listener {listener}
allow_anonymous false
password_file {folder}/plain-passwords
acl_file {folder}/plain-acl
# Or a password overheard here could throw another client off the broker, by taking its id.
use_username_as_clientid true
"""


def acl(accounts: Iterable[Account], username: str | None = None) -> str:
    """In the syntax of Mosquitto's `acl_file`, which refuses whatever it does not list."""
    blocks = []
    for account in accounts:
        access = account.access
        lines = [f"user {username or account.username}"]
        lines += [f"topic read {topic}" for topic in sorted(access.read - access.write)]
        lines += [f"topic write {topic}" for topic in sorted(access.write - access.read)]
        lines += [f"topic readwrite {topic}" for topic in sorted(access.read & access.write)]
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def server_files(plan: Plan, installed_in: PurePath = INSTALLED_IN) -> dict[str, str]:
    listeners = plan.listeners
    secure = [account for account in plan.accounts if not account.plain]
    plain = [account for account in plan.accounts if account.plain]
    settings = _SETTINGS.format(
        listener=f"{listeners.port} {listeners.address or ''}".strip(), folder=installed_in
    )
    if plain:
        listener = f"{listeners.plain_port} {listeners.plain_address or listeners.address or ''}".strip()
        settings += _PLAIN_SETTINGS.format(listener=listener, folder=installed_in)
    return {
        "doorward.conf": settings,
        "server.crt": plan.server.certificate,
        "server.key": plan.server.key,
        "passwords": "".join(map(_password_line, secure)),
        "acl": acl(secure),
        "plain-passwords": "".join(map(_password_line, plain)),
        "plain-acl": acl(plain),
    }


def client_files(plan: Plan, account: Account) -> dict[str, str]:
    authority = {} if account.plain else {CA_FILE: plan.authority.certificate}
    return {password_file(account): f"{account.password}\n", **authority}


def password_file(account: Account) -> str:
    return f"{account.username}.password"


def broker_table(plan: Plan, account: Account) -> str:
    """The [broker] table of a door.toml or lock.toml that lies beside `client_files`."""
    values = {
        "host": plan.listeners.hosts[0],
        "port": plan.listeners.port,
        "username": account.username,
        "password_file": password_file(account),
        "ca_file": CA_FILE,
    }
    return "[broker]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items())


def write_plan(folder: Path, plan: Plan) -> None:
    """The plan goes first, so that after a crash any later command makes the rest agree with it."""
    _write(folder, {PLAN_FILE: plan.model_dump_json(indent=1)})
    _write(folder / SERVER_FOLDER, server_files(plan))
    clients = {folder / ACCOUNTS_FOLDER / account.username: account for account in plan.accounts}
    _write(folder / ACCOUNTS_FOLDER, {})
    for stale in set(folder.glob(f"{ACCOUNTS_FOLDER}/*/")) - clients.keys():
        shutil.rmtree(stale)
    for path, account in clients.items():
        _write(path, client_files(plan, account))


def _write(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    for name, text in files.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != text.encode():
            write_atomically(folder / name, text.encode())


def _password_line(account: Account) -> str:
    """As mosquitto_passwd writes it. The salt follows from the password, so equal plans give equal files."""
    password = account.password.encode()
    salt = hashlib.sha256(b"salt " + password).digest()[:12]
    digest = hashlib.pbkdf2_hmac("sha512", password, salt, _HASH_ROUNDS)
    encoded = "$".join(base64.b64encode(part).decode() for part in (salt, digest))
    return f"{account.username}:$7${_HASH_ROUNDS}${encoded}\n"
