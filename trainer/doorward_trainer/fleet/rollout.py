"""How far each door is with the site's release, from its signed receipt."""

from dataclasses import dataclass
from typing import Literal

from doorward.errors import DoorwardError
from doorward.formats.protocol import DoorKeys, Pairing, Receipt
from doorward_trainer.site.state import DoorRecord, SiteState

Stage = Literal["unpaired", "current", "updating", "behind", "refused"]


@dataclass(frozen=True)
class DoorStatus:
    name: str
    online: bool
    stage: Stage
    roster: int = 0
    model: int = 0
    pack: str = ""
    percent: int = 0
    erased: bool = False  # it has confirmed every removal
    fault: str | None = None
    fingerprint: str = ""
    on_previous: bool = False

    @property
    def summary(self) -> str:
        has = f"roster {self.roster} and model {self.model}" if self.model else "no release"
        match self.stage:
            case "unpaired" if self.fingerprint:
                return f"ready to pair as {self.fingerprint}; run `doorward push`"
            case "unpaired":
                return "not paired; install its door file, then run `doorward push`"
            case "current":
                pack = f"{'the previous ' if self.on_previous else ''}pack {self.pack}"
                return f"runs release {self.model}, with {pack}"
            case "refused":
                return f"REFUSED, and keeps {has}. {self.fault}"
            case _ if not self.online:
                return f"offline with {has}; it catches up with the last push by itself"
            case "updating":
                return "testing the model" if self.percent == 100 else f"downloading, {self.percent}%"
            case "behind":
                return f"behind, with {has}; run `doorward push`"


def offered_keys(door: DoorRecord, pairing: bytes) -> DoorKeys | None:
    """The keys of whoever has proved to hold an unpaired door's file."""
    try:
        offered = Pairing.from_json(pairing, "A pairing")
    except DoorwardError:
        return None
    return offered.keys if door.pairing_secret and offered.proves(door.pairing_secret) else None


def read_receipt(door: DoorRecord, signed: bytes) -> Receipt | None:
    try:
        receipt = Receipt.verify(signed, door.keys.verifying_key if door.keys else [], "A receipt")
    except DoorwardError:
        return None
    return receipt if receipt.door == door.id else None


def door_status(state: SiteState, name: str, *, online: bool, pairing: bytes, signed: bytes) -> DoorStatus:
    door = state.doors[name]
    if door.keys is None:
        keys = offered_keys(door, pairing)
        return DoorStatus(name, online, "unpaired", erased=True, fingerprint=keys.fingerprint if keys else "")
    fingerprint = door.keys.fingerprint
    if (receipt := read_receipt(door, signed)) is None:
        # A retired door's receipt may linger under its successor's name, but only until that connects.
        fault = (
            "Another device answers in its name. If that is its new card, retire the door and add it again."
        )
        if online and signed:
            return DoorStatus(name, online, "refused", fault=fault, fingerprint=fingerprint)
        return DoorStatus(name, online, "behind", fingerprint=fingerprint)
    if receipt.roster >= state.serial and receipt.issued_at != state.issued_at:
        fault = "It has a release from a newer copy of the site. Use that copy, or run `doorward restore`."
        return DoorStatus(name, online, "refused", receipt.roster, receipt.model, fault=fault)
    stage: Stage = "behind"
    if receipt.offer == state.serial:
        stage = "refused" if receipt.fault else "updating"
    if receipt.roster == receipt.model == state.serial and receipt.percent is None and not receipt.fault:
        stage = "current"
    return DoorStatus(
        name,
        online,
        stage,
        roster=receipt.roster,
        model=receipt.model,
        pack=printable(receipt.pack),
        percent=100 if receipt.percent is None else receipt.percent,
        erased=receipt.erased >= state.last_removal,
        fault=receipt.fault and printable(receipt.fault),
        fingerprint=fingerprint,
        on_previous=door.on_previous,
    )


def printable(text: str) -> str:
    """A door is out in the open, so its words must not be able to steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
