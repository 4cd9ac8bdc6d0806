"""Making the broker's retained messages equal to the site's releases, so that doors can fetch at any time."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, StringConstraints

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.encryption import CHUNK_BYTES, Parcel, encrypt_for
from doorward.formats.protocol import Contents, Offer, joined
from doorward.formats.release import MODEL_FILE, ROSTER_FILE, Listing, load_model
from doorward.formats.roster import RandomId, Serial
from doorward.formats.signing import SignedDocument
from doorward.link.broker import Broker
from doorward.link.site_topics import chunk_topic
from doorward.link.topics import door_root
from doorward_trainer.site.state import DoorRecord

if TYPE_CHECKING:
    from doorward_trainer.site.folder import Site

PUSHED_FILE = "pushed"
# Sent between two round trips. It bounds what waits in memory, and what an interruption loses.
_BATCH_BYTES = 2**20
_NOTE_EVERY_BYTES = 4 * 2**20
_PATIENCE_S = 60.0

ParcelName = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Progress = Callable[[int, int], None]


class Inventory(SignedDocument):
    """The site's note to itself of what the broker holds, and of what a restored copy must not miss."""

    KIND = "inventory"
    VERSION = 1

    site: RandomId
    serial: Serial
    chunks: dict[ParcelName, int]  # how many each file has
    unfinished: dict[ParcelName, int] = Field(default_factory=dict)  # how many of them have been sent
    removed: tuple[RandomId, ...]
    doors: dict[str, DoorRecord]  # those that are paired
    retired: dict[RandomId, str]


def read_inventory(site: "Site", signed: bytes) -> Inventory | None:
    with suppress(DoorwardError):
        return Inventory.verify(signed, site.keys.public_keys, "The inventory")
    return None


def last_pushed(folder: Path) -> int:
    """The serial. If the broker or a door knows a higher one, another copy of the site has been in use."""
    with suppress(FileNotFoundError, ValueError):
        return int((folder / PUSHED_FILE).read_bytes())
    return 0


def note_pushed(folder: Path, serial: int) -> None:
    write_atomically(folder / PUSHED_FILE, b"%d\n" % serial)


@dataclass(frozen=True)
class _File:
    parcel: Parcel
    path: Path
    is_text: bool


class Upload:
    """Rosters and offers go first, so that no large file delays a removal."""

    def __init__(self, broker: Broker, site: "Site", held: Inventory | None, *, again: bool) -> None:
        self._broker = broker
        self._site = site
        self._connection = broker.connections
        self._unconfirmed_bytes = 0
        self._doors = {name: door for name, door in site.state.doors.items() if door.keys}
        self._files: dict[str, _File] = {}
        self._contents = {folder: self._list(folder) for folder in set(map(site.release_for, self._doors))}
        self._held = held.chunks if held else {}
        sent = {} if again or not held else held.chunks | held.unfinished
        self._unfinished = {
            name: sent.get(name, 0)
            for name, file in self._files.items()
            if sent.get(name, 0) < file.parcel.chunks
        }

    def run(self, progress: Progress) -> None:
        site = self._site
        files = [self._files[name] for name in self._unfinished]
        total = sum(
            file.parcel.listing.size - self._unfinished[file.parcel.name] * CHUNK_BYTES for file in files
        )
        stale = {name: count for name, count in self._held.items() if name not in self._files}
        note_pushed(site.folder, site.state.serial)
        # Noted before it is sent, so that a later push can delete whatever an interrupted one left.
        self._note(stale)
        done = sum(size for file in files if file.is_text for size in self._send_file(file))
        for topic, offer in self._offers():
            self._send(topic, offer)
        for name, count in stale.items():
            for index in range(count):
                self._send(chunk_topic(site.state.site, name, index), b"")
        noted = done
        for size in (size for file in files if not file.is_text for size in self._send_file(file)):
            progress(done := done + size, total)
            if done - noted >= _NOTE_EVERY_BYTES:
                noted = done
                self._note({})
        self._note({})
        progress(total, total)

    def _list(self, folder: Path) -> Contents:
        key = self._site.keys.release
        roster, model = (Listing.of((folder / name).read_bytes()) for name in (ROSTER_FILE, MODEL_FILE))
        texts = {Path(ROSTER_FILE): roster, Path(MODEL_FILE): model}
        others = load_model(folder, self._site.keys.signing.public_key()).files(self._site.state.people)
        for path, listing in (texts | others).items():
            parcel = Parcel(key, listing)
            self._files[parcel.name] = _File(parcel, folder / path, path in texts)
        return Contents(release_key=key, roster=roster, model=model)

    def _offers(self) -> Iterator[tuple[str, bytes]]:
        site, state = self._site, self._site.state
        handovers = [rotation.handover for rotation in site.keys.rotations]
        addressed: dict[str, tuple[str, bytes | None]] = {
            name: (key, None) for key, name in state.retired.items()
        }
        for name, door in self._doors.items():
            assert door.keys is not None
            contents = self._contents[site.release_for(name)].model_dump_json().encode()
            addressed[name] = door.id, encrypt_for(door.keys.encryption, contents, "offer")
        for name, (door_id, encrypted) in addressed.items():
            offer = Offer(site=state.site, door=door_id, serial=state.serial, contents=encrypted)
            yield f"{door_root(name)}/offer", joined([*handovers, offer.sign(site.keys.signing)])

    def _send_file(self, file: _File) -> Iterator[int]:
        """Yield the size of each chunk once it is on its way."""
        parcel = file.parcel
        content = parcel.listing.read(file.path)
        for index in range(self._unfinished[parcel.name], parcel.chunks):
            chunk = parcel.encrypt(index, content, compress=file.is_text)
            self._send(chunk_topic(self._site.state.site, parcel, index), chunk)
            self._unfinished[parcel.name] = index + 1
            yield min(CHUNK_BYTES, len(content) - index * CHUNK_BYTES)

    def _note(self, stale: Mapping[str, int]) -> None:
        """The broker takes one connection's messages in order, so the note is true when it gets there."""
        state = self._site.state
        chunks = {name: file.parcel.chunks for name, file in self._files.items()}
        unfinished = {name: sent for name, sent in self._unfinished.items() if sent < chunks[name]}
        inventory = Inventory(
            site=state.site,
            serial=state.serial,
            chunks={**chunks, **stale},
            unfinished=unfinished | dict.fromkeys(stale, 0),
            removed=state.removed,
            doors=self._doors,
            retired=state.retired,
        )
        self._send(f"{self._broker.root}/inventory", inventory.sign(self._site.keys.signing))
        self._confirm()

    def _send(self, topic: str, payload: bytes) -> None:
        self._require(self._broker.connections == self._connection)
        self._require(self._broker.send(topic, payload, retain=True))
        self._unconfirmed_bytes += len(payload) + len(topic)
        if self._unconfirmed_bytes >= _BATCH_BYTES:
            self._confirm()

    def _confirm(self) -> None:
        self._require(self._broker.round_trip(time.monotonic() + _PATIENCE_S))
        self._require(self._broker.connections == self._connection)
        self._unconfirmed_bytes = 0

    def _require(self, connected: bool) -> None:
        if not connected:
            raise DoorwardError("The connection to the broker broke. `doorward push` carries on from there.")
