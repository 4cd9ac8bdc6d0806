"""The release of a paired door: taking a roster and a model so that any crash leaves a working door.

New files are written beside those in use, and the next model waits in `next.signed`. Renaming that to
`model.signed` is the switch on disk; `refresh` makes it in memory.
"""

import logging
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from doorward.door import releases
from doorward.door.releases import NO_ROSTER, ActiveRelease
from doorward.door.self_test import self_test
from doorward.door.store import Store
from doorward.errors import DoorwardError
from doorward.formats.archive import replace_durably, write_atomically
from doorward.formats.encryption import CHUNK_BYTES
from doorward.formats.pack import Template
from doorward.formats.release import (
    MODEL_FILE,
    ROSTER_FILE,
    Listing,
    Model,
    check_succession,
    load_model,
    load_roster,
    open_release,
)
from doorward.formats.roster import Roster
from doorward.settings.door import DoorSettings

if TYPE_CHECKING:
    from doorward.verify.verifier import Verifier

NEXT_FILE = "next.signed"
RETIRED_FILE = "retired"
# An update leaves this much of the disk free, so that the next roster always fits.
SPARE_BYTES = 8 * 2**20
_UNFINISHED = ".part"

# Yields a file's chunks from the one given.
Fetch = Callable[[Listing, int], Iterable[bytes]]

log = logging.getLogger(__name__)


class PushedRelease(ActiveRelease):
    """One thread may take rosters while another takes models and the door's own uses both."""

    def __init__(self, settings: DoorSettings, store: Store, door_id: str) -> None:
        super().__init__(settings, store)
        self.erased = 0
        self._door_id = door_id
        self._ready: deque[tuple[Model | None, Verifier | None]] = deque(maxlen=1)
        self._loaded: dict[Listing, Template] = {}
        self._files: dict[Path, Listing] = {}  # those of the newest verifier
        self._verifier_for_files: Verifier | None = None
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for unfinished in list(self.folder.glob(".*")):
            unfinished.unlink()
        marker = settings.state / RETIRED_FILE
        self.retired = marker.exists() and marker.read_text() == door_id
        if self.retired:
            self.erase_everything()
        # Files follow the roster on disk, or a restart could find a member whose template is gone.
        self._stored = NO_ROSTER
        # The door starts even so, since only a running door can be sent what it lacks.
        try:
            if (self.folder / ROSTER_FILE).exists():
                self.roster = self._stored = load_roster(self.folder, self.trust.keys)
            if (self.folder / MODEL_FILE).exists():
                model = load_model(self.folder, self.trust.keys)
                self._verifier, self.model = self._load(model, lambda: None), model
        except Exception as error:
            self.refuse(error)
        self._logged = self.serials

    def refresh(self) -> None:
        if self._ready:
            self.model, self._verifier = self._ready.pop()
        if (serials := self.serials) != self._logged:
            self._store.write("release", serials)
            self._logged = serials

    def signed(self, name: str) -> bytes:
        """The roster or model that is on disk, or nothing."""
        path = self.folder / name
        return path.read_bytes() if path.exists() else b""

    def take_roster(self, signed: bytes, site: str) -> None:
        """It holds at once, even for an attempt in progress, and even if the disk then refuses it."""
        offered = Roster.verify(signed, self.trust.current, "The new roster")
        if offered.site != site:
            raise DoorwardError("The new roster is for another site.")
        if self.roster is not NO_ROSTER:
            check_succession(self.roster, offered)
        self.roster = offered
        self.trust.save()
        if self.signed(ROSTER_FILE) != signed:
            write_atomically(self.folder / ROSTER_FILE, signed)
        self._stored = offered

    def take_model(self, signed: bytes, fetch: Fetch, between: Callable[[], None]) -> None:
        """`between` is called often. It may wait, or raise to give up."""
        model = Model.verify(signed, self.trust.current, "The new model")
        if model.site != self.roster.site:
            raise DoorwardError("The new model is for another site.")
        if self.model:
            check_succession(self.model, model)
        if self._verifier_for_files and self.signed(MODEL_FILE) == signed:
            return
        write_atomically(self.folder / NEXT_FILE, signed)
        self.sweep()
        files = model.files(self._stored.members)
        # A change of rules, or a removal, brings nothing that could fail.
        if not (files.keys() <= self._files.keys() and all((self.folder / path).exists() for path in files)):
            self._download(files, fetch, between)
            self_test(self.folder, NEXT_FILE, self.trust.keys, between)
        verifier = self._load(model, between)
        replace_durably(self.folder / NEXT_FILE, self.folder / MODEL_FILE)
        self._ready.append((model, verifier))
        self.sweep()

    def sweep(self) -> None:
        """Delete every file that no member needs for the present model or the next."""
        roster = self._stored
        # By name, since making a path for each of thousands of files is slow.
        needed: set[str] = set()
        for name in (MODEL_FILE, NEXT_FILE):
            with suppress(DoorwardError):
                model = load_model(self.folder, self.trust.keys, name)
                needed.update(each.sha256 for key, each in model.templates.items() if key in roster.members)
                needed.update((model.pack.sha256, model.networks_path.name))
        for kind, delete in (("files", Path.unlink), ("networks", shutil.rmtree)):
            (self.folder / kind).mkdir(mode=0o700, exist_ok=True)
            with os.scandir(self.folder / kind) as entries:
                for entry in [each for each in entries if each.name.removesuffix(_UNFINISHED) not in needed]:
                    delete(Path(entry))
        self.erased = roster.serial

    def retire(self) -> None:
        log.warning("This door is retired. It erases its release, and admits nobody.")
        self.retired, self.roster = True, NO_ROSTER
        write_atomically(self._settings.state / RETIRED_FILE, self._door_id.encode())

    def erase_everything(self) -> None:
        self._ready.append((None, None))
        self._stored = NO_ROSTER
        self._loaded, self._files, self._verifier_for_files = {}, {}, None
        shutil.rmtree(self.folder)
        self.folder.mkdir(mode=0o700)

    def _load(self, model: Model, between: Callable[[], None]) -> "Verifier":
        roster = self._stored
        if (files := model.files(roster.members)) != self._files or self._verifier_for_files is None:
            release = open_release(self.folder, roster, model, self._loaded, between)
            between()
            self._verifier_for_files, self._files = releases.build_verifier(release), files
            self._loaded = {model.templates[person]: each for person, each in release.templates.items()}
        return self._verifier_for_files

    def _download(self, files: Mapping[Path, Listing], fetch: Fetch, between: Callable[[], None]) -> None:
        missing = {}
        for name, listing in files.items():
            between()
            if not listing.matches(self.folder / name):
                missing[self.folder / name] = listing
        total = sum(listing.size for listing in missing.values())
        done = sum(_whole_chunks(_unfinished(path)) * CHUNK_BYTES for path in missing)
        if missing and (short := total - done + SPARE_BYTES - shutil.disk_usage(self.folder).free) > 0:
            raise DoorwardError(
                f"The door's disk needs {(short >> 20) + 1} MB more. Free it, and push again."
            )
        for path, listing in missing.items():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            unfinished = _unfinished(path)
            first = _whole_chunks(unfinished)
            unfinished.touch(mode=0o600)
            with unfinished.open("ab", buffering=0) as file:
                file.truncate(first * CHUNK_BYTES)
                for piece in fetch(listing, first):
                    done += file.write(piece)
                    self.percent = 5 * (20 * done // total)
                os.fsync(file.fileno())
            if not listing.matches(unfinished):
                unfinished.unlink()
                raise DoorwardError(
                    "A file is not the one that the site signed. Run `doorward push --again`."
                )
            replace_durably(unfinished, path)
        self.percent = 100


def _unfinished(path: Path) -> Path:
    return path.with_name(path.name + _UNFINISHED)


def _whole_chunks(path: Path) -> int:
    return path.stat().st_size // CHUNK_BYTES if path.exists() else 0
