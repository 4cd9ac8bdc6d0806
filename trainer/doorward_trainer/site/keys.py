"""The site's secrets, and the one way in which anything of a site is encrypted."""

import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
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


class _KeyFile(Record, ser_json_bytes="hex", val_json_bytes="hex"):
    version: Literal[1] = 1
    has_passphrase: bool
    salt: bytes
    sealed: bytes


@dataclass(frozen=True)
class SiteKeys:
    signing: Ed25519PrivateKey
    # Seals each person's own key, so a passphrase protects the recordings too.
    wrapping: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(Ed25519PrivateKey.generate(), secrets.token_bytes(KEY_BYTES))

    @classmethod
    def read(cls, path: Path, ask_passphrase: Callable[[], str]) -> Self:
        file = _KeyFile.from_json(path.read_bytes(), str(path))
        if file.has_passphrase:
            passphrase, failure = ask_passphrase(), f"That passphrase does not open {path}. Try again."
        else:
            passphrase, failure = "", f"{path} is damaged. Restore it from a backup."
        secret = unseal(_stretched(passphrase, file.salt), file.sealed, "site keys", failure)
        return cls(Ed25519PrivateKey.from_private_bytes(secret[:KEY_BYTES]), secret[KEY_BYTES:])

    def write(self, path: Path, passphrase: str) -> None:
        """With an empty passphrase, only the file's mode protects the keys."""
        salt = secrets.token_bytes(16)
        sealed = seal(
            _stretched(passphrase, salt), self.signing.private_bytes_raw() + self.wrapping, "site keys"
        )
        file = _KeyFile(has_passphrase=bool(passphrase), salt=salt, sealed=sealed)
        write_atomically(path, file.model_dump_json(indent=1).encode())


def _stretched(passphrase: str, salt: bytes) -> bytes:
    # Each guess costs 128 MB. With no passphrase there is nothing to guess.
    cost = 2**17 if passphrase else 2
    text = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return Scrypt(salt, KEY_BYTES, n=cost, r=8, p=1).derive(text)
