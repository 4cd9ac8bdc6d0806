"""Who may use the console."""

import unicodedata
from pathlib import Path
from typing import Literal, Self

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.roster import Name
from doorward.formats.signing import Record
from doorward_trainer.records import RECORDS_FOLDER
from doorward_trainer.site.state import folded

MIN_PASSWORD_LENGTH = 10


class Login(Record):
    name: Name
    password_hash: str
    read_only: bool = False

    @classmethod
    def new(cls, name: str, password: str, *, read_only: bool = False) -> Self:
        from werkzeug.security import generate_password_hash  # It would slow `login list`.

        if len(password) < MIN_PASSWORD_LENGTH:
            raise DoorwardError(f"Choose a password of at least {MIN_PASSWORD_LENGTH} characters.")
        return cls.checked(
            name=name, password_hash=generate_password_hash(as_typed(password)), read_only=read_only
        )


class Logins(Record):
    version: Literal[1] = 1
    logins: tuple[Login, ...] = ()

    @classmethod
    def read(cls, site: Path) -> Self:
        path = _path(site)
        return cls.from_json(path.read_bytes(), str(path)) if path.exists() else cls()

    def write(self, site: Path) -> None:
        _path(site).parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(_path(site), self.model_dump_json(indent=1).encode())

    def find(self, name: str) -> Login | None:
        return next((login for login in self.logins if folded(login.name) == folded(name)), None)

    def without(self, name: str) -> Self:
        return self.changed(logins=tuple(login for login in self.logins if login is not self.find(name)))

    def with_login(self, login: Login) -> Self:
        return self.changed(logins=(*self.without(login.name).logins, login))


def _path(site: Path) -> Path:
    return site / RECORDS_FOLDER / "logins.json"


def as_typed(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
