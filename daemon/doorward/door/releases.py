"""The release in use, which follows the release folder between attempts."""

import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING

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
from doorward.formats.roster import Roster
from doorward.settings.door import DoorSettings

if TYPE_CHECKING:
    from doorward.verify.verifier import Verifier

# A copy in progress may deliver the signed files before those that they list.
_RETRY_S = 10.0
log = logging.getLogger(__name__)


def build_verifier(release: Release) -> "Verifier":
    # Imported here so that the camera is opening while the runtimes load.
    from doorward.face.networks import Networks
    from doorward.verify.verifier import Verifier

    return Verifier(release.pack, Networks.load(release.networks_folder), release.templates)


class ActiveRelease:
    """A new roster applies even if its model fails. An older one never does, even after a restart."""

    def __init__(self, settings: DoorSettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._seen = self._stamps()
        self._retry_s = 0.0
        self.fault: str | None = None
        release = load_release(settings.release, settings.site_key)
        self.roster: Roster = release.roster
        self.model: Model = release.model
        self.verifier = build_verifier(release)
        # There is no copy on the first start, and none that verifies once the site's key is replaced.
        with suppress(DoorwardError):
            self.roster = load_roster(settings.state, settings.site_key)
        try:
            self._apply_roster()
        except DoorwardError as error:
            self._refuse(error)

    @property
    def serials(self) -> dict[str, int]:
        return {"roster": self.roster.serial, "model": self.model.serial}

    def refresh(self) -> None:
        stamps = self._stamps()
        if stamps == self._seen and not (self.fault and time.monotonic() > self._retry_s):
            return
        self._seen, before = stamps, self.serials
        try:
            self._apply_roster()
            release = load_release(self._settings.release, self._settings.site_key)
            check_succession(self.model, release.model)
            self.verifier, self.model, self.fault = build_verifier(release), release.model, None
        except Exception as error:  # Runtimes refuse a model with errors of their own.
            self._refuse(error)
        if self.serials != before:
            self._store.write("release", self.serials)

    def _apply_roster(self) -> None:
        source, copy = self._settings.release / ROSTER_FILE, self._settings.state / ROSTER_FILE
        signed = source.read_bytes()
        offered = Roster.verify(signed, self._settings.site_key, str(source))
        check_succession(self.roster, offered)
        self.roster = offered
        if not copy.exists() or copy.read_bytes() != signed:
            try:
                write_atomically(copy, signed)
            except OSError as error:
                log.error("Cannot keep a copy of the roster in %s: %s.", copy.parent, error.strerror)

    def _refuse(self, error: Exception) -> None:
        if str(error) != self.fault:
            log.error("The release is refused, and what was in use stays: %s", error)
        self.fault, self._retry_s = str(error) or repr(error), time.monotonic() + _RETRY_S

    def _stamps(self) -> list[tuple[int, int, int]]:
        stamps = []
        for name in (ROSTER_FILE, MODEL_FILE):
            with suppress(OSError):
                status = (self._settings.release / name).stat()
                stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
        return stamps
