"""Signed documents: a header line with an Ed25519 signature, then JSON that a person can read."""

import base64
from collections.abc import Sequence
from typing import ClassVar, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, ValidationError

from doorward.errors import DoorwardError

MAX_DOCUMENT_BYTES = 16 * 2**20

# One key, or several of which any will do.
Signers = Ed25519PublicKey | Sequence[Ed25519PublicKey]


class Record(BaseModel):
    """Stored data. An unknown field is refused, since it may be a rule that this version cannot apply."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )

    @classmethod
    def from_json(cls, data: bytes, source: str) -> Self:
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            raise DoorwardError(
                f"{source} is damaged or from a newer Doorward ({first_fault(error)}). "
                "Restore it, or upgrade Doorward."
            ) from error

    @classmethod
    def checked(cls, **fields: object) -> Self:
        """Build one from a user's values. Raises DoorwardError."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise DoorwardError(f"Not accepted: {first_fault(error)}.") from error

    def changed(self, **changes: object) -> Self:
        return self.checked(**vars(self) | changes)


class SignedDocument(Record):
    # Both are signed with the body, so one kind of document cannot pose as another.
    KIND: ClassVar[str]
    VERSION: ClassVar[int]

    def sign(self, key: Ed25519PrivateKey) -> bytes:
        label = f"doorward-{self.KIND} {self.VERSION}".encode()
        body = self.model_dump_json(indent=1).encode()
        if len(body) > MAX_DOCUMENT_BYTES - 1024:
            raise DoorwardError(f"The {self.KIND} would be over the limit of {MAX_DOCUMENT_BYTES >> 20} MB.")
        return b"%s %s\n%s" % (label, base64.b64encode(key.sign(label + b"\n" + body)), body)

    @classmethod
    def verify(cls, data: bytes, signers: Signers, source: str) -> Self:
        """Return the document, parsing nothing until its signature holds. Raises DoorwardError."""
        if len(data) > MAX_DOCUMENT_BYTES:
            raise DoorwardError(f"{source} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MB.")
        header, _, body = data.partition(b"\n")
        label, _, signature = header.rpartition(b" ")
        kind, _, version = label.partition(b" ")
        if kind != f"doorward-{cls.KIND}".encode():
            raise DoorwardError(f"{source} is not a signed {cls.KIND}. Check where it came from.")
        keys = signers if isinstance(signers, Sequence) else [signers]
        if not any(_signed_by(key, signature, label + b"\n" + body) for key in reversed(keys)):
            raise DoorwardError(
                f"{source} was altered, or signed by another site. "
                "Check the door's site key, and send the release again."
            )
        if version != b"%d" % cls.VERSION:
            raise DoorwardError(f"{source} has {cls.KIND} format {version.decode()}. Upgrade Doorward.")
        return cls.from_json(body, source)


def _signed_by(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(base64.b64decode(signature, validate=True), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def first_fault(error: ValidationError) -> str:
    """Name the first field that is wrong, and how."""
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message


def encode_public_key(key: Ed25519PublicKey) -> str:
    return base64.b64encode(key.public_bytes_raw()).decode()


def decode_public_key(text: str) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(base64.b64decode(text.strip(), validate=True))
    except ValueError as error:
        raise DoorwardError("The site key is not valid. Copy site.pub from the site again.") from error
