"""Releases that no command of the site would make."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.formats.encryption import Parcel, encrypt_for
from doorward.formats.protocol import Contents, Handover, Offer, joined
from doorward.formats.release import Listing, load_model
from doorward.link.site_topics import chunk_topic
from doorward_trainer.site.folder import read_keys
from doorward_trainer.site.state import SiteState


class Forger:
    """Holds the site's keys, so that each offer is wrong in one way alone."""

    def __init__(self, building, door, victim):
        self.wire, self.door, self._victim = building.wire, door, victim
        self.keys, self.state = read_keys(building.operator.folder), SiteState.read(building.operator.folder)
        self.model = load_model(building.operator.folder / "release", self.keys.public_keys)
        self.serial = self.state.serial

    def offer(self, roster=(), model=(), *, key=None, handovers=(), roster_key=None, size=None, **fields):
        """Of a release in which the victim is suspended."""
        self.serial += 1
        members = self.state.roster().members
        members[self._victim] = members[self._victim].changed(suspended=True)
        signing = self.keys.signing
        listings = [
            self._upload(document.model_copy(update={"serial": self.serial, **dict(changes)}).sign(signer))
            for document, changes, signer in (
                (self.state.roster().changed(members=members), roster, roster_key or signing),
                (self.model, model, signing),
            )
        ]
        listings[0] = listings[0].model_copy(update={"size": size or listings[0].size})
        contents = Contents.model_construct(
            release_key=self.keys.release, roster=listings[0], model=listings[1]
        )
        record = self.state.doors[self.door.name]
        encrypted = encrypt_for(record.keys.encryption, contents.model_dump_json().encode(), "offer")
        offer = Offer(site=self.state.site, door=record.id, serial=self.serial, contents=encrypted)
        return joined([*handovers, offer.changed(**fields).sign(key or signing)])

    def unacceptable_offers(self):
        """Forged, altered, for another site or door, and oversized."""
        stranger = Ed25519PrivateKey.generate()
        false_handover = Handover(new_key=stranger.public_key().public_bytes_raw()).sign(stranger)
        return [
            self.offer(key=stranger),
            self.offer(key=stranger, handovers=[false_handover]),
            self.offer(key=stranger, contents=None),
            self.offer().replace(b'"serial": ', b'"serial": 1'),
            self.offer(site="5" * 16),
            self.offer(door="d" * 16),
            self.offer(size=2**27),
            self.offer() + b" " * 2**20,
        ]

    def _upload(self, content):
        parcel = Parcel(self.keys.release, Listing.of(content))
        chunk = parcel.encrypt(0, content, compress=True)
        self.wire.publish(chunk_topic(self.state.site, parcel, 0), chunk, retain=True)
        return parcel.listing
