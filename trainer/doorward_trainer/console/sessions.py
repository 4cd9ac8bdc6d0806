"""Who is logged in to the console. Sessions live in memory only."""

import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from werkzeug.security import check_password_hash, generate_password_hash

from doorward.errors import DoorwardError
from doorward_trainer.console.logins import Login, Logins, as_typed
from doorward_trainer.site.state import folded

SESSION_LIFE_S = 12 * 3600
MAX_SESSIONS = 1000
# Failures allowed within the window. An account's share is larger, so that one address cannot lock it.
FAILURES_OF_ADDRESS, FAILURES_OF_NAME, FAILURE_WINDOW_S = 5, 20, 60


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
                not check_password_hash(login.password_hash if login else self._decoy, as_typed(password))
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
