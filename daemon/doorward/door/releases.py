"""The release in use, and a door that follows a folder for it. `door.pushed` has the other kind."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from doorward.door.identity import SiteTrust
from doorward.door.store import Store
from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.release import (
    MODEL_FILE,
    ROSTER_FILE,
    Model,
    Release,
    check_succession,
    load_release,
    load_roster,
)
from doorward.formats.roster import Roster, SiteRules
from doorward.settings.door import DoorSettings

if TYPE_CHECKING:
    from doorward.face.networks import Networks
    from doorward.verify.verifier import Verifier

# Stands in until the first roster. Every real serial is higher.
NO_ROSTER = Roster.model_construct(
    site="",
    serial=0,
    issued_at=datetime.fromtimestamp(0, UTC),
    rules=SiteRules(false_accept_rate=1e-9, time_zone="UTC"),
    members={},
)
# A copy in progress may deliver the signed files before those that they list.
_RETRY_S = 10.0
log = logging.getLogger(__name__)


def build_verifier(release: Release) -> "Verifier":
    # Imported here so that the camera is opening while the runtimes load.
    from doorward.verify.verifier import Verifier

    return Verifier(release.pack, _networks(release.networks_folder), release.templates)


@lru_cache(maxsize=1)
def _networks(folder: Path) -> "Networks":
    """The folder is named after its content, so one release after another can share what was loaded."""
    from doorward.face.networks import Networks

    return Networks.load(folder)


class ActiveRelease(ABC):
    """A new roster applies even if its model fails. An older one never does, even after a restart."""

    def __init__(self, settings: DoorSettings, store: Store) -> None:
        self.folder = settings.release_folder
        self.trust = SiteTrust(settings)
        self.roster: Roster = NO_ROSTER
        self.model: Model | None = None
        self.fault: str | None = None
        self.offered = 0  # the newest serial that has been pushed
        self.percent: int | None = None  # of the files that it still needed
        self.idle = threading.Event()  # Work on an update waits for it, and so never slows an attempt.
        self.idle.set()
        self._verifier: Verifier | None = None
        self._settings = settings
        self._store = store

    @property
    def verifier(self) -> "Verifier":
        if self._verifier is None:
            raise DoorwardError("This door has no release yet. Run `doorward push`.")
        return self._verifier

    @property
    def serials(self) -> dict[str, int]:
        model = self.model
        return {"roster": self.roster.serial, "model": model.serial if model else 0}

    @property
    def pack(self) -> str:
        model = self.model
        return model.pack.short_name if model else ""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.idle.clear()
        try:
            yield
        finally:
            self.idle.set()

    @abstractmethod
    def refresh(self) -> None:
        """Switch to whatever is new, and log it. The door's loop calls this between attempts."""

    def refuse(self, error: Exception) -> None:
        fault = str(error) or repr(error)
        if fault != self.fault:
            log.error("The release is refused, and what was in use stays: %s", fault)
        self.fault = fault


class FollowedRelease(ActiveRelease):
    def __init__(self, settings: DoorSettings, store: Store) -> None:
        super().__init__(settings, store)
        self._seen = self._stamps()
        self._retry_s = 0.0
        release = load_release(self.folder, self.trust.current)
        self.roster, self.model, self._verifier = release.roster, release.model, build_verifier(release)
        # There is no copy on the first start, and none that verifies once the site's key is replaced.
        with suppress(DoorwardError):
            self.roster = load_roster(settings.state, self.trust.current)
        try:
            self._apply_roster()
        except DoorwardError as error:
            self.refuse(error)

    def refresh(self) -> None:
        stamps = self._stamps()
        if stamps == self._seen and not (self.fault and time.monotonic() > self._retry_s):
            return
        self._seen, before = stamps, self.serials
        try:
            self._apply_roster()
            release = load_release(self.folder, self.trust.current)
            check_succession(self.model or release.model, release.model)
            self._verifier, self.model, self.fault = build_verifier(release), release.model, None
        except Exception as error:  # Runtimes refuse a model with errors of their own.
            self.refuse(error)
        if self.serials != before:
            self._store.write("release", self.serials)

    def refuse(self, error: Exception) -> None:
        super().refuse(error)
        self._retry_s = time.monotonic() + _RETRY_S

    def _apply_roster(self) -> None:
        source, copy = self.folder / ROSTER_FILE, self._settings.state / ROSTER_FILE
        signed = source.read_bytes()
        offered = Roster.verify(signed, self.trust.current, str(source))
        check_succession(self.roster, offered)
        self.roster = offered
        if not copy.exists() or copy.read_bytes() != signed:
            try:
                write_atomically(copy, signed)
            except OSError as error:
                log.error("Cannot keep a copy of the roster in %s: %s.", copy.parent, error.strerror)

    def _stamps(self) -> list[tuple[int, int, int]]:
        stamps = []
        for name in (ROSTER_FILE, MODEL_FILE):
            with suppress(OSError):
                status = (self.folder / name).stat()
                stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
        return stamps
