"""Taking the site's offers. Rosters and models have a thread each, so no download delays a removal."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from doorward.door.identity import Identity
from doorward.door.pushed import PushedRelease
from doorward.errors import DoorwardError
from doorward.formats.encryption import Parcel, decrypt_with
from doorward.formats.protocol import MAX_HANDOVERS, SEPARATOR, Contents, Offer, Pairing, Receipt
from doorward.formats.release import MODEL_FILE, ROSTER_FILE, Listing
from doorward.link.broker import Broker, Message
from doorward.link.site_topics import chunk_topic
from doorward.settings.door import SiteSettings

# Chunks asked for at once. A command from the site waits behind no more than these.
WINDOW = 4
ASK_AGAIN_S = 10.0
_POLL_S = 0.05

log = logging.getLogger(__name__)


class _SupersededError(Exception):
    pass


@dataclass(frozen=True)
class _Job:
    serial: int
    contents: Contents | None  # None: the door is retired


class Updater:
    def __init__(
        self, broker: Broker, site: SiteSettings, identity: Identity, release: PushedRelease
    ) -> None:
        self._broker = broker
        self._site = site
        self._identity = identity
        self._release = release
        self._newest: _Job | None = None
        self._for_roster: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._for_model: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._receipt: Receipt | None = None
        self._reporting = threading.Lock()
        self._complaints: set[str] = set()
        self._closed = False
        pairing = Pairing.of(identity.public, site.pairing_secret)
        broker.retain(f"{broker.root}/pairing", pairing.model_dump_json().encode())
        broker.subscribe(f"{broker.root}/offer", self._on_offer)
        for work in (self._take_rosters, self._take_models):
            threading.Thread(target=work, daemon=True).start()

    def close(self) -> None:
        self._closed, self._newest = True, None
        self._for_model.put(None)

    def _on_offer(self, message: Message) -> None:
        release = self._release
        if release.retired or not message.payload:
            return
        *handovers, signed = message.payload.split(SEPARATOR, MAX_HANDOVERS)
        release.trust.follow(handovers)
        try:
            job = self._job(Offer.verify(signed, release.trust.current, "An offer"))
        except DoorwardError as error:
            # Once for each of a few texts, so that no flood can fill the log.
            if str(error) not in self._complaints and len(self._complaints) < 20:
                self._complaints.add(str(error))
                log.warning("Ignored: %s", error)
            return
        # The broker repeats the offer at each connection.
        if self._newest is None or job.serial > self._newest.serial:
            self._newest = job
            self._for_roster.put(job)

    def _job(self, offer: Offer) -> _Job:
        if (offer.site, offer.door) != (self._site.id, self._site.door_id):
            raise DoorwardError("An offer is for another site or door.")
        if offer.serial < self._release.roster.serial:
            raise DoorwardError("An offer is older than the release in use.")
        if offer.contents is None:
            return _Job(offer.serial, None)
        contents = decrypt_with(self._identity.encryption, offer.contents, "offer")
        return _Job(offer.serial, Contents.from_json(contents, "An offer"))

    def _take_rosters(self) -> None:
        while not self._closed:
            self._report()
            with suppress(queue.Empty):
                job = self._for_roster.get(timeout=2 * _POLL_S)
                with self._reporting:
                    self._release.offered, self._release.fault, self._release.percent = job.serial, None, 0
                self._try(job, self._take_roster)

    def _take_roster(self, job: _Job) -> None:
        if job.contents is None:
            self._release.retire()
        else:
            check = partial(self._check, job)
            signed = self._document(job.contents, job.contents.roster, ROSTER_FILE, check)
            self._release.take_roster(signed, self._site.id)
        self._for_model.put(job)

    def _take_models(self) -> None:
        while job := self._for_model.get():
            self._try(job, self._take_model)

    def _take_model(self, job: _Job) -> None:
        release, between = self._release, partial(self._give_way, job)
        if job.contents is None:
            release.erase_everything()
        else:
            release.sweep()
            signed = self._document(job.contents, job.contents.model, MODEL_FILE, between)
            release.take_model(signed, partial(self._chunks, job.contents.release_key, between), between)
        self._check(job)
        release.percent = None

    def _try(self, job: _Job, work: Callable[[_Job], None]) -> None:
        try:
            work(job)
        except _SupersededError:
            pass
        except Exception as error:  # Runtimes refuse a model with errors of their own.
            with self._reporting:
                if job is self._newest:
                    self._release.refuse(error)
                    self._release.percent = None

    def _check(self, job: _Job) -> None:
        if job is not self._newest:
            raise _SupersededError
        self._report()

    def _give_way(self, job: _Job) -> None:
        self._check(job)
        while not self._release.idle.wait(_POLL_S):
            self._check(job)

    def _document(
        self, contents: Contents, listing: Listing, name: str, between: Callable[[], None]
    ) -> bytes:
        signed = self._release.signed(name)
        if Listing.of(signed) != listing:
            signed = b"".join(self._chunks(contents.release_key, between, listing, 0))
        if Listing.of(signed) != listing:
            raise DoorwardError(f"{name} is not the one that the site offered. Run `doorward push --again`.")
        return signed

    def _chunks(
        self, release_key: bytes, between: Callable[[], None], listing: Listing, first: int
    ) -> Iterator[bytes]:
        """The broker retains each chunk, so subscribing asks for it. One still on its way is waited for."""
        parcel = Parcel(release_key, listing)
        asked: dict[str, queue.Queue[bytes]] = {}
        try:
            for index in range(first, parcel.chunks):
                between()
                for ahead in range(index + len(asked), min(index + WINDOW, parcel.chunks)):
                    topic = chunk_topic(self._site.id, parcel, ahead)
                    asked[topic] = queue.Queue(2)
                    self._broker.follow(topic, partial(_keep, asked[topic]))
                topic = chunk_topic(self._site.id, parcel, index)
                piece = self._await(topic, asked[topic], partial(parcel.decrypt, index), between)
                del asked[topic]
                self._broker.unfollow(topic)
                yield piece
        finally:
            for topic in asked:
                self._broker.unfollow(topic)

    def _await(
        self,
        topic: str,
        arrivals: "queue.Queue[bytes]",
        decrypt: Callable[[bytes], bytes],
        between: Callable[[], None],
    ) -> bytes:
        """A false chunk is reported but does not end the wait, or anyone could stop an update for good."""
        again_s, fault = time.monotonic() + ASK_AGAIN_S, None
        while True:
            try:
                piece = decrypt(arrivals.get(timeout=_POLL_S))
            except queue.Empty:
                if time.monotonic() > again_s:
                    again_s = time.monotonic() + ASK_AGAIN_S
                    self._broker.follow(topic, partial(_keep, arrivals))
            except DoorwardError as error:
                between()
                self._release.refuse(fault := error)
            else:
                if fault:
                    self._release.fault = None
                return piece
            between()

    def _report(self) -> None:
        release = self._release
        with self._reporting:
            roster = release.roster
            receipt = Receipt(
                door=self._site.door_id,
                offer=release.offered,
                erased=release.erased,
                pack=release.pack,
                percent=release.percent,
                fault=release.fault and release.fault[:1000],
                roster=roster.serial,
                issued_at=roster.issued_at,
                model=release.serials["model"],
            )
            if receipt != self._receipt:
                self._receipt = receipt
                self._broker.retain(f"{self._broker.root}/receipt", receipt.sign(self._identity.signing))


def _keep(arrivals: "queue.Queue[bytes]", message: Message) -> None:
    if message.payload:  # An empty one is the site deleting the chunk.
        with suppress(queue.Full):
            arrivals.put_nowait(message.payload)
