"""The site's secrets, and the one way in which anything of a site is encrypted."""

import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.protocol import MAX_HANDOVERS, Handover, Key
from doorward.formats.signing import Record

KEY_BYTES = 32
_SEAL_HEADER = b"doorward-sealed 1\n"
_NONCE_BYTES = 12


def seal(key: bytes, content: bytes, label: str) -> bytes:
    """Encrypt with AES-GCM. `label` says what the content is, so that sealed files cannot be swapped."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return _SEAL_HEADER + nonce + AESGCM(key).encrypt(nonce, content, _SEAL_HEADER + label.encode())


def unseal(key: bytes, sealed: bytes, label: str, failure: str) -> bytes:
    """Undo `seal`, or raise DoorwardError with the message `failure`."""
    start = len(_SEAL_HEADER)
    header, nonce, body = sealed[:start], sealed[start : start + _NONCE_BYTES], sealed[start + _NONCE_BYTES :]
    try:
        return AESGCM(key).decrypt(nonce, body, header + label.encode())
    except (InvalidTag, ValueError) as error:
        raise DoorwardError(failure) from error


class Rotation(Record):
    old_key: Key
    handover: bytes


class _KeyFile(Record):
    version: Literal[1] = 1
    has_passphrase: bool
    salt: bytes
    sealed: bytes
    rotations: tuple[Rotation, ...]


@dataclass(frozen=True)
class SiteKeys:
    signing: Ed25519PrivateKey
    # Seals each person's own key, so a passphrase protects the recordings too.
    wrapping: bytes = field(repr=False)
    # Encrypts what is pushed. The paired doors are told it.
    release: bytes = field(repr=False)
    rotations: tuple[Rotation, ...] = ()
    passphrase: str = field(default="", repr=False)

    @classmethod
    def generate(cls, passphrase: str) -> Self:
        wrapping, release = secrets.token_bytes(KEY_BYTES), secrets.token_bytes(KEY_BYTES)
        return cls(Ed25519PrivateKey.generate(), wrapping, release, passphrase=passphrase)

    @property
    def public_keys(self) -> list[Ed25519PublicKey]:
        """Every one that the site has had, oldest first."""
        earlier = (Ed25519PublicKey.from_public_bytes(each.old_key) for each in self.rotations)
        return [*earlier, self.signing.public_key()]

    def with_new_release_key(self) -> Self:
        return replace(self, release=secrets.token_bytes(KEY_BYTES))

    def rotated(self) -> Self:
        if len(self.rotations) >= MAX_HANDOVERS:
            raise DoorwardError(f"A site's key can be rotated {MAX_HANDOVERS} times at most.")
        new = Ed25519PrivateKey.generate()
        rotation = Rotation(
            old_key=self.signing.public_key().public_bytes_raw(),
            handover=Handover(new_key=new.public_key().public_bytes_raw()).sign(self.signing),
        )
        return replace(self.with_new_release_key(), signing=new, rotations=(*self.rotations, rotation))

    @classmethod
    def read(cls, path: Path, ask_passphrase: Callable[[], str]) -> Self:
        file = _KeyFile.from_json(path.read_bytes(), str(path))
        if file.has_passphrase:
            passphrase, failure = ask_passphrase(), f"That passphrase does not open {path}. Try again."
        else:
            passphrase, failure = "", f"{path} is damaged. Restore it from a backup."
        secret = unseal(stretched(passphrase, file.salt), file.sealed, "site keys", failure)
        signing, wrapping, release = (secret[i * KEY_BYTES : (i + 1) * KEY_BYTES] for i in range(3))
        return cls(
            Ed25519PrivateKey.from_private_bytes(signing), wrapping, release, file.rotations, passphrase
        )

    def write(self, path: Path) -> None:
        """With an empty passphrase, only the file's mode protects the keys."""
        salt = secrets.token_bytes(16)
        secret = self.signing.private_bytes_raw() + self.wrapping + self.release
        sealed = seal(stretched(self.passphrase, salt), secret, "site keys")
        file = _KeyFile(
            has_passphrase=bool(self.passphrase), salt=salt, sealed=sealed, rotations=self.rotations
        )
        write_atomically(path, file.model_dump_json(indent=1).encode())


def stretched(passphrase: str, salt: bytes) -> bytes:
    # Each guess costs 128 MB. With no passphrase there is nothing to guess.
    cost = 2**17 if passphrase else 2
    text = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return Scrypt(salt, KEY_BYTES, n=cost, r=8, p=1).derive(text)
