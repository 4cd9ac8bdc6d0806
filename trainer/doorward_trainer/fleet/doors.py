"""Adding and retiring doors, and the one file that each is installed from."""

import json
import secrets
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.signing import encode_public_key
from doorward.settings.door import DoorSettings
from doorward.settings.file import parse_table, read_text
from doorward_trainer.broker.accounts import Account, Wiring, username
from doorward_trainer.broker.mosquitto import write_plan
from doorward_trainer.broker.plan import BROKER_FOLDER, PLAN_FILE, Plan
from doorward_trainer.fleet.login import Login, existing_broker, own_plan
from doorward_trainer.site.folder import Site
from doorward_trainer.site.state import DoorRecord, random_id

DOORS_FOLDER = "doors"

_OURS = ("door", "site", "broker", "release", "site_key")
_HEAD = """\
# A door's settings, written by `doorward door add`. See docs/settings.md.
# Keep it private: it holds the door's broker password, and the secret with which it pairs.
"""
_WATCH_ONLY = """\
# The door decides and logs, but opens nothing. To let it open, fill in [lock], delete this line,
# and run `doorward door add` again for the broker's rights.
watch_only = true

# [lock]
# kind = "zigbee2mqtt"  # or nuki, shelly, tasmota, esphome, doorward, custom
# name = "front_door_lock"
"""


def door_file(folder: Path, name: str) -> Path:
    return folder / DOORS_FOLDER / username("door", name).removeprefix("door-") / "door.toml"


def door_account(path: Path) -> Account:
    wiring = Wiring.read(path)
    return Account.checked(role="door", name=wiring.door, wirings=(wiring,))


def add_door(
    site: Site,
    name: str,
    settings_toml: str = "",
    *,
    source: Path | None = None,
    login: tuple[str, str] | None = None,
) -> Path:
    """Write the door's file and give it an account. A door that exists keeps its pairing and password.

    `settings_toml` is the user's part of the file, read from `source`. Without it, a file that is already
    there stays as it is. `login` is the door's username and password at a broker of the user's own.
    """
    name = unicodedata.normalize("NFC", name)
    known = site.state.doors.get(name)
    record = known or DoorRecord(id=random_id(), pairing_secret=secrets.token_hex(16))
    path = door_file(site.folder, name)
    source = source or path
    if known and not settings_toml and not login:
        if not path.exists():
            raise DoorwardError(
                f"The door {name} exists, but {path} is gone. Give --settings to write it anew."
            )
        text = read_text(path)
        plan, _ = _access(site, Wiring.parse(text, path), None, renewing=True)
    else:
        if known and not settings_toml:
            raise DoorwardError("A new login means a new door file. Give the door's --settings too.")
        text = _with_head(name, settings_toml or _WATCH_ONLY, source)
        plan, broker = _access(site, Wiring.parse(text, source), login, renewing=False)
        key = encode_public_key(site.keys.signing.public_key())
        pairing = {"id": site.state.site, "key": key, "door_id": record.id}
        text += f"\n[site]\n{_lines(pairing | {'pairing_secret': record.pairing_secret})}"
        text += f"\n[broker]\n{_lines(broker.table)}"
    if DoorSettings.parse(text, source).door != name:
        raise DoorwardError(f"{path} names another door than {name}. Put its `door` right.")

    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, exist_ok=True)
    write_atomically(path, text.encode())
    if plan:
        write_plan(site.folder / BROKER_FOLDER, plan)
    if not known:
        site.commit(site.state.changed(doors=site.state.doors | {name: record}))
    return path


def retire_door(site: Site, name: str) -> None:
    """Later releases go under a key that this door never had, and its name is free for a replacement."""
    name = site.state.door(name)
    site.set_keys(site.keys.with_new_release_key())
    close_account(site.folder, name)
    others = {each: door for each, door in site.state.doors.items() if each != name}
    site.commit(
        site.state.changed(doors=others, retired=site.state.retired | {site.state.doors[name].id: name})
    )


def close_account(folder: Path, name: str) -> None:
    door_file(folder, name).unlink(missing_ok=True)
    if (folder / BROKER_FOLDER / PLAN_FILE).exists():
        plan = Plan.read(folder / BROKER_FOLDER)
        others = tuple(each for each in plan.accounts if each.username != username("door", name))
        write_plan(folder / BROKER_FOLDER, plan.changed(accounts=others))


def _access(
    site: Site, wiring: Wiring, login: tuple[str, str] | None, *, renewing: bool
) -> tuple[Plan | None, Login]:
    """Our broker's plan with the door's account, if it is our broker, and how the door logs in."""
    account = Account.checked(role="door", name=wiring.door, wirings=(wiring,))
    if (existing := existing_broker(site.folder)) is None:
        if login:
            raise DoorwardError("The site's broker makes its own passwords. Leave out --username.")
        plan = own_plan(site.folder).with_account(account)
        return plan, Login.at(plan, account)
    if existing.username and not renewing and (login is None or login[0] == existing.username):
        raise DoorwardError(
            "The door needs an account of its own at your broker. Make one there, "
            "and give it with --username and --password-file."
        )
    user, password = login or (None, None)
    return None, existing.changed(username=user, password=password)


def _with_head(name: str, settings_toml: str, source: Path) -> str:
    given = parse_table(settings_toml, source)
    if clashes := [each for each in _OURS if each in given]:
        raise DoorwardError(f"{source} sets `{clashes[0]}`, which `doorward door add` decides. Take it out.")
    head = {"door": name} | ({} if "state" in given else {"state": "door-state"})
    return f"{_HEAD}{_lines(head)}\n{settings_toml.rstrip()}\n"


def _lines(values: Mapping[str, object]) -> str:
    # JSON's strings and numbers are TOML's too. What cannot be text is left for the reader to refuse.
    text = "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
    return text.encode(errors="backslashreplace").decode()
