"""The site's connection to its doors. It needs neither the site's lock nor its passphrase until it signs."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from doorward.door.ports import LockOutcome
from doorward.errors import DoorwardError
from doorward.formats.protocol import Action, ReplyKind
from doorward.formats.release import load_model
from doorward.link.broker import Broker, Message
from doorward.link.payloads import value_at
from doorward.link.site_topics import site_root
from doorward.link.topics import door_root
from doorward_trainer.fleet.conversation import DoorLine
from doorward_trainer.fleet.login import operator_login
from doorward_trainer.fleet.rollout import DoorStatus, door_status, offered_keys, printable
from doorward_trainer.fleet.upload import Inventory, Progress, Upload, last_pushed, read_inventory
from doorward_trainer.site.keys import SiteKeys
from doorward_trainer.site.state import SiteState, site_file

if TYPE_CHECKING:  # Listing the doors must not wait for the decoders and the runtimes to load.
    from doorward_trainer.site.clips import Clip
    from doorward_trainer.site.folder import Site

BROKER_WITHIN_S = 10.0
# A door that has not seen an offer by then never will. One that has may be silent while it tests a model.
NOTICED_WITHIN_S = 20.0
PROGRESS_WITHIN_S = 180.0
# A command may have to wait for an attempt to end, and an enrolment for a slow speaker.
REPLY_WITHIN_S = 90.0
UNLOCK_REPLY_WITHIN_S = 15.0
LOCK_WITHIN_S = 20.0
_MAX_PACKET_BYTES = 2_000_000
_POLL_S = 0.02


@contextmanager
def connect(folder: Path) -> Iterator["Fleet"]:
    """Raises DoorwardError if the broker cannot be reached at first. Later it reconnects by itself."""
    root = site_root(SiteState.read(folder).site)
    with closing(Broker(operator_login(folder), root, announce=False, max_bytes=_MAX_PACKET_BYTES)) as broker:
        fleet = Fleet(folder, broker)
        broker.start()
        deadline_s = time.monotonic() + BROKER_WITHIN_S
        while not (broker.connections or broker.fault) and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)
        broker.wait_until_connected(0)
        fleet.sync()
        yield fleet


class Fleet:
    """Get one from `connect`. Threads may share it."""

    def __init__(self, folder: Path, broker: Broker) -> None:
        self._folder = folder
        self._broker = broker
        self._heard: dict[str, bytes] = {}  # the last payload of each topic
        self._lock_news: deque[Message] = deque(maxlen=200)
        self._lines: dict[str, DoorLine] = {}
        self._reading = threading.Lock()
        self._read: tuple[object, SiteState] | None = None
        broker.follow(f"{broker.root}/inventory", self._on_message)

    def sync(self) -> None:
        """Return once all that the broker retains for us has arrived."""
        self._broker.wait_until_connected(BROKER_WITHIN_S)
        if not self._broker.round_trip(time.monotonic() + BROKER_WITHIN_S):
            raise DoorwardError(
                "The broker does not pass on the site's messages. Install its newest files, or give the "
                "site's account the rights that `doorward broker acl site operator` prints."
            )

    def doors(self) -> list[DoorStatus]:
        return self._statuses(self._state())

    def inventory(self, site: "Site") -> Inventory | None:
        return read_inventory(site, self._heard.get(f"{self._broker.root}/inventory", b""))

    def publish(self, site: "Site", progress: Progress | None = None, *, again: bool = False) -> list[str]:
        """Pair new doors and offer every door its release. Returns the names of those just paired.

        `again` sends even the files that the broker should have.
        """
        self._state()
        self.sync()
        inventory = self.inventory(site)
        # Only the inventory counts here. It is the site's own word, while a stolen door could claim anything.
        if inventory and inventory.serial > last_pushed(site.folder):
            raise DoorwardError(
                "Another copy of this site has pushed since this one did. Use that copy, "
                "or bring this one up to date with `doorward restore`."
            )
        paired = {
            name: door.changed(keys=keys, pairing_secret="")
            for name, door in site.state.doors.items()
            if door.keys is None and (keys := offered_keys(door, self._of(name, "pairing")))
        }
        if paired or not _releases_are_whole(site):
            site.commit(site.state.changed(doors=site.state.doors | paired))
        Upload(self._broker, site, inventory, again=again).run(progress or (lambda *_: None))
        return list(paired)

    def wait(self, progress: Callable[[list[DoorStatus]], None] | None = None) -> list[DoorStatus]:
        """Return once every door that is online has taken or refused the release, or has stalled."""
        statuses: list[DoorStatus] = []
        heard: dict[str, bytes] = {}
        changed_s = time.monotonic()
        while True:
            if heard != (latest := self._heard.copy()) or not statuses:
                heard, before, statuses = latest, statuses, self.doors()
                if statuses != before:
                    changed_s = time.monotonic()
                    if progress:
                        progress(statuses)
            limits = {"behind": NOTICED_WITHIN_S, "updating": PROGRESS_WITHIN_S}
            limit_s = max((limits.get(door.stage, 0.0) for door in statuses if door.online), default=0.0)
            if time.monotonic() >= changed_s + limit_s:
                return statuses
            time.sleep(5 * _POLL_S)

    def unlock(self, keys: SiteKeys, door: str, by: str) -> LockOutcome:
        """The door signs for "sent". What the lock then said is only as good as the broker's ACL."""
        answer = self._answer(keys, door, by, "unlock", UNLOCK_REPLY_WITHIN_S).decode(errors="replace")
        attempt, _, said = answer.partition(" ")
        if said not in list(LockOutcome):
            raise DoorwardError(f"The door {door} gave an answer that this version cannot read.")
        deadline_s = time.monotonic() + LOCK_WITHIN_S
        while said == LockOutcome.SENT and time.monotonic() < deadline_s:
            for message in self._lock_news.copy():
                outcome = value_at(message.payload, "outcome")
                if value_at(message.payload, "attempt") == attempt and outcome in list(LockOutcome):
                    said = str(outcome)
            time.sleep(_POLL_S)
        return LockOutcome(said)

    def resume(self, keys: SiteKeys, door: str, by: str) -> None:
        self._answer(keys, door, by, "resume")

    def audit(self, keys: SiteKeys, door: str, by: str, query: str) -> bytes:
        return self._answer(keys, door, by, "audit", query=query)

    def roster(self, keys: SiteKeys, door: str, by: str) -> bytes:
        """The signed roster that the door holds now, or nothing."""
        return self._answer(keys, door, by, "roster")

    def record(
        self,
        keys: SiteKeys,
        door: str,
        by: str,
        pace: float = 1.0,
        progress: Callable[[str], None] | None = None,
    ) -> list["Clip"]:
        """Have the door guide whoever stands there through an enrolment."""
        from doorward.capture.files import MemoryFile
        from doorward_trainer.site.clips import DIGITS_IN_TAKE, Clip, enrolment_prompts

        prompts = enrolment_prompts(DIGITS_IN_TAKE, random.SystemRandom())
        videos = []
        for kind, body in self._ask(keys, door, by, "enrol", REPLY_WITHIN_S, prompts=prompts, pace=pace):
            if kind == "note" and progress:
                progress(printable(body.decode(errors="replace")))
            videos += [body] if kind == "item" else []
            if len(videos) > len(prompts):
                break
        if len(videos) != len(prompts):
            raise DoorwardError(f"The door {door} sent {len(videos)} takes, not {len(prompts)}. Try again.")
        return [
            Clip(MemoryFile(f"take {number} at {door}", video), "video", words)
            for number, (video, words) in enumerate(zip(videos, prompts, strict=True), 1)
        ]

    def _answer(
        self,
        keys: SiteKeys,
        door: str,
        by: str,
        action: Action,
        patience_s: float = REPLY_WITHIN_S,
        query: str = "",
    ) -> bytes:
        return deque(self._ask(keys, door, by, action, patience_s, query=query), maxlen=1)[0][1]

    def _ask(
        self, keys: SiteKeys, door: str, by: str, action: Action, patience_s: float, **arguments: object
    ) -> Iterator[tuple[ReplyKind, bytes]]:
        state = self._state()
        record = state.doors[door := state.door(door)]
        if record.keys is None:
            raise DoorwardError(f"The door {door} is not paired. Install its file, then run `doorward push`.")
        if self._of(door, "status") == b"offline":
            raise DoorwardError(f"The door {door} is offline, and did nothing.")
        fields = {"door": record.id, "by": by, "action": action, **arguments}
        return self._lines[door].ask(keys.signing, record.keys, fields, patience_s)

    def _statuses(self, state: SiteState) -> list[DoorStatus]:
        return [
            door_status(
                state,
                name,
                online=self._broker.fault is None and self._of(name, "status") == b"online",
                pairing=self._of(name, "pairing"),
                signed=self._of(name, "receipt"),
            )
            for name in sorted(state.doors)
        ]

    def _state(self) -> SiteState:
        """The site as it is on disk now, with each of its doors being listened to."""
        with self._reading:
            status = site_file(self._folder).stat()
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
            if self._read is None or self._read[0] != stamp:
                self._read = stamp, SiteState.read(self._folder)
            state = self._read[1]
            if new := state.doors.keys() - self._lines.keys():
                for name in new:
                    self._lines[name] = DoorLine(self._broker, name)
                    self._broker.follow(f"{door_root(name)}/lock", self._lock_news.append)
                    for topic in ("status", "pairing", "receipt"):
                        self._broker.follow(f"{door_root(name)}/{topic}", self._on_message)
                self._broker.round_trip(time.monotonic() + BROKER_WITHIN_S)
        return state

    def _of(self, door: str, topic: str) -> bytes:
        return self._heard.get(f"{door_root(door)}/{topic}", b"")

    def _on_message(self, message: Message) -> None:
        self._heard[message.topic] = message.payload


def _releases_are_whole(site: "Site") -> bool:
    """A crash may have come between the site's change and its releases."""
    with suppress(DoorwardError):
        folders, key = set(map(site.release_for, site.state.doors)), site.keys.signing.public_key()
        return all(load_model(folder, key).serial == site.state.serial for folder in folders)
    return False
