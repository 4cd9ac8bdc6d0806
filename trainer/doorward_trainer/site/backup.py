"""A whole site in one file, encrypted under a passphrase.

After a header and a salt, each file is one record: its length, then its path and content sealed with AES-GCM.
A record is bound to its place and an empty one comes last, so none can be moved, dropped or cut off unseen.
"""

import itertools
import secrets
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from doorward.door.store import STORE_FILE
from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward_trainer.site.folder import PREVIOUS_RELEASE_FOLDER, RELEASE_FOLDER, Site
from doorward_trainer.site.keys import seal, stretched, unseal

_HEADER = b"doorward-backup 1\n"
# A restore must not revive a login, which can unlock. SQLite's side files come and go while it runs.
_LEFT_OUT = ("console/logins.json", "*.db-wal", "*.db-shm")
_SALT_BYTES = 16
_LENGTH_BYTES = 4
_MAX_RECORD_BYTES = 2**30


def write_backup(site: Site, path: Path, passphrase: str) -> None:
    if not passphrase:
        raise DoorwardError("A backup needs a passphrase, since it holds the site's keys and recordings.")
    if path.resolve().is_relative_to(site.folder.resolve()):
        raise DoorwardError(f"{path} is inside the site, and would be lost with it. Name another place.")
    if not path.parent.is_dir():
        raise DoorwardError(f"There is no folder {path.parent}. Check the path.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_HEADER)) != _HEADER:
                raise DoorwardError(f"{path} exists and is not a backup. Name another file.")
    salt = secrets.token_bytes(_SALT_BYTES)
    key = stretched(passphrase, salt)
    records = itertools.chain(
        (_record(site.folder, file) for file in _files(site.folder, site.folder)), [b""]
    )
    sealed = (seal(key, record, f"backup {number}") for number, record in enumerate(records))
    framed = (len(record).to_bytes(_LENGTH_BYTES) + record for record in sealed)
    write_atomically(path, itertools.chain([_HEADER + salt], framed))


def unpack_backup(path: Path, passphrase: str, folder: Path) -> None:
    """Into an empty folder, which must be thrown away if this raises."""
    with path.open("rb") as file:
        if file.read(len(_HEADER)) != _HEADER:
            raise DoorwardError(f"{path} is not a backup of this version. Check the path.")
        for record in _records(file, stretched(passphrase, file.read(_SALT_BYTES)), path):
            name, _, content = record.partition(b"\0")
            relative = PurePosixPath(name.decode(errors="surrogateescape"))
            if relative.is_absolute() or ".." in relative.parts:
                raise DoorwardError(f"{path} names a file outside the site. Do not trust it.")
            for parent in reversed(relative.parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            write_atomically(folder / relative, content)


def _files(site: Path, folder: Path) -> Iterator[Path]:
    """Not the releases, which follow from the rest, nor the state of a door that runs in here."""
    derived = (site / RELEASE_FOLDER, site / PREVIOUS_RELEASE_FOLDER)
    for path in sorted(folder.iterdir()):
        if path.is_file() and not any(map(path.relative_to(site).match, _LEFT_OUT)):
            yield path
        elif path.is_dir() and path not in derived and not (path / STORE_FILE).exists():
            yield from _files(site, path)


def _record(site: Path, file: Path) -> bytes:
    if file.stat().st_size > _MAX_RECORD_BYTES - 2**20:
        raise DoorwardError(f"{file} is over the limit of 1 GB for one file. Move it out of the site.")
    return file.relative_to(site).as_posix().encode(errors="surrogateescape") + b"\0" + file.read_bytes()


def _records(file: BinaryIO, key: bytes, path: Path) -> Iterator[bytes]:
    for number in itertools.count():
        length = min(int.from_bytes(file.read(_LENGTH_BYTES)), _MAX_RECORD_BYTES)
        failure = f"{path} is damaged or cut short." if number else f"That passphrase does not open {path}."
        if not (
            record := unseal(key, file.read(length), f"backup {number}", f"{failure} Nothing was restored.")
        ):
            return
        yield record
