"""Who may use the console: the logins in the site's folder, and their sessions in memory."""

import secrets
import threading
import time
import unicodedata
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from werkzeug.security import check_password_hash, generate_password_hash

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.roster import Name
from doorward.formats.signing import Record
from doorward_trainer.records.copy import RECORDS_FOLDER
from doorward_trainer.site.state import folded

MIN_PASSWORD_LENGTH = 10
SESSION_LIFE_S = 12 * 3600
MAX_SESSIONS = 1000
# Failures allowed within the window. An account's share is larger, so that one address cannot lock it.
FAILURES_OF_ADDRESS, FAILURES_OF_NAME, FAILURE_WINDOW_S = 5, 20, 60


class Login(Record):
    name: Name
    password_hash: str
    read_only: bool = False

    @classmethod
    def new(cls, name: str, password: str, *, read_only: bool = False) -> Self:
        if len(password) < MIN_PASSWORD_LENGTH:
            raise DoorwardError(f"Choose a password of at least {MIN_PASSWORD_LENGTH} characters.")
        return cls.checked(
            name=name, password_hash=generate_password_hash(_typed(password)), read_only=read_only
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


@dataclass(frozen=True)
class Session:
    login: Login
    ends_s: float
    cookie: str = field(default_factory=secrets.token_urlsafe, repr=False)
    form_token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    notices: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=5))  # tone and text


class TooManyFailuresError(DoorwardError):
    pass


class Sessions:
    def __init__(self, site: Path) -> None:
        self._site = site
        self._sessions: dict[str, Session] = {}
        self._failures: deque[tuple[float, str, str]] = deque()
        self._checking = threading.Lock()
        self._decoy = generate_password_hash(secrets.token_hex())

    def start(self, name: str, password: str, address: str) -> Session | None:
        # One at a time, so that parallel guesses neither outrun the count nor fill the memory.
        with self._checking:
            self._check_failures(folded(name), address)
            login = Logins.read(self._site).find(name)
            # An unknown name takes as long as a wrong password.
            if (
                not check_password_hash(login.password_hash if login else self._decoy, _typed(password))
                or not login
            ):
                self._failures.append((time.monotonic(), folded(name), address))
                return None
            session = Session(login, time.time() + SESSION_LIFE_S)
            self._sessions[session.cookie] = session
            for cookie in list(self._sessions)[:-MAX_SESSIONS]:
                self._sessions.pop(cookie, None)
            return session

    def find(self, cookie: str) -> Session | None:
        """A session ends with its login, or with that login's password."""
        session = self._sessions.get(cookie)
        alive = session and time.time() < session.ends_s and session.login in Logins.read(self._site).logins
        return session if alive else None

    def end(self, session: Session) -> None:
        self._sessions.pop(session.cookie, None)

    def _check_failures(self, name: str, address: str) -> None:
        while self._failures and self._failures[0][0] < time.monotonic() - FAILURE_WINDOW_S:
            self._failures.popleft()
        of_name = sum(each == name for _, each, _ in self._failures)
        of_address = sum(each == address for _, _, each in self._failures)
        if of_name >= FAILURES_OF_NAME or of_address >= FAILURES_OF_ADDRESS:
            raise TooManyFailuresError("Too many wrong passwords. Wait a minute.")


def _path(site: Path) -> Path:
    return site / RECORDS_FOLDER / "logins.json"


def _typed(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
