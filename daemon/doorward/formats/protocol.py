"""Every message between a site and its doors. docs/updates.md says who sends each, and why it is safe."""

import hashlib
import hmac
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Literal, Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import AwareDatetime, Field, StringConstraints, model_validator

from doorward.errors import DoorwardError
from doorward.formats.release import Listing
from doorward.formats.roster import Name, RandomId, Serial
from doorward.formats.signing import MAX_DOCUMENT_BYTES, Record, SignedDocument

MAX_HANDOVERS = 200
MAX_QUERY_LENGTH = 2000
# Between signed documents that travel together. Neither their header nor JSON can hold it.
SEPARATOR = b"\0"

Key = Annotated[bytes, Field(min_length=32, max_length=32)]
Digit = Annotated[str, StringConstraints(pattern=r"^[0-9]$")]
Action = Literal["unlock", "resume", "enrol", "audit", "roster"]
# A long body is sent as any number of "part" and then one of the others. The last two end the answer.
ReplyKind = Literal["part", "note", "item", "done", "refused"]


class DoorKeys(Record):
    signing: Key  # Ed25519
    encryption: Key  # X25519

    @property
    def verifying_key(self) -> Ed25519PublicKey:
        return Ed25519PublicKey.from_public_bytes(self.signing)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.signing + self.encryption).hexdigest()[:16]


class Pairing(Record):
    """A door's public keys, with proof that it holds the door file."""

    version: Literal[1] = 1
    keys: DoorKeys
    proof: bytes

    @classmethod
    def of(cls, keys: DoorKeys, secret: str) -> Self:
        message = b"doorward-pairing 1\n" + keys.signing + keys.encryption
        return cls(keys=keys, proof=hmac.digest(secret.encode(), message, "sha256"))

    def proves(self, secret: str) -> bool:
        return hmac.compare_digest(self.proof, self.of(self.keys, secret).proof)


class Handover(SignedDocument):
    """Signed with the site's old key."""

    KIND = "handover"
    VERSION = 1

    new_key: Key


def follow_handovers(
    key: Ed25519PublicKey, handovers: Sequence[bytes]
) -> list[tuple[bytes, Ed25519PublicKey]]:
    """The handovers that lead on from `key`, each with its new key. No earlier key has any say."""
    steps = []
    for signed in handovers[:MAX_HANDOVERS]:
        with suppress(DoorwardError):
            key = Ed25519PublicKey.from_public_bytes(Handover.verify(signed, key, "A handover").new_key)
            steps.append((signed, key))
    return steps


def joined(documents: Iterable[bytes]) -> bytes:
    return SEPARATOR.join(documents)


class Contents(Record):
    """What an offer tells its door alone."""

    release_key: Key = Field(repr=False)
    roster: Listing
    model: Listing

    @model_validator(mode="after")
    def _fit_in_memory(self) -> Self:
        if max(self.roster.size, self.model.size) > MAX_DOCUMENT_BYTES:
            raise ValueError(f"a signed file is over the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
        return self


class Offer(SignedDocument):
    KIND = "offer"
    VERSION = 1

    site: RandomId
    door: RandomId
    serial: Serial
    contents: bytes | None  # Contents, encrypted for the door. None: the door is retired.


class Receipt(SignedDocument):
    """Each number is a serial, or 0 before the first."""

    KIND = "receipt"
    VERSION = 1

    door: RandomId
    offer: int
    roster: int
    issued_at: AwareDatetime  # of that roster, which tells it from another copy's of the same serial
    erased: int  # the roster since which no file holds anyone who is not its member
    model: int
    pack: str
    percent: int | None  # of the offer's missing files, while it is being taken
    fault: str | None  # with that offer


class Command(SignedDocument):
    KIND = "command"
    VERSION = 1

    door: RandomId
    request: RandomId
    nonce: str
    reply_key: Key  # X25519, made for this request
    by: Name
    action: Action
    query: str = Field(default="", max_length=MAX_QUERY_LENGTH)  # for "audit"
    prompts: tuple[Annotated[tuple[Digit, ...], Field(min_length=1, max_length=10)], ...] = Field(
        default=(), max_length=10
    )  # for "enrol"
    pace: float = Field(default=1.0, ge=1, le=4)


class Reply(SignedDocument):
    KIND = "reply"
    VERSION = 1

    request: RandomId
    number: int  # from 0, so that a loss or a repeat shows
    kind: ReplyKind
    body: bytes
