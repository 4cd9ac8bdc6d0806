"""The door's own keys, and the site's keys that it trusts."""

from collections.abc import Sequence
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.protocol import SEPARATOR, DoorKeys, follow_handovers, joined
from doorward.formats.signing import encode_public_key
from doorward.settings.door import DoorSettings

PRIVATE_FILE = "door.key"
PUBLIC_FILE = "door.pub"
ENCRYPTION_FILE = "encryption.key"
HANDOVERS_FILE = "handovers.signed"


def door_key(state: Path) -> Ed25519PrivateKey:
    """Signs receipts, replies, unlocks and the audit head. It is made on first use."""
    path = state / PRIVATE_FILE
    if not path.exists():
        new = Ed25519PrivateKey.generate()
        write_atomically(state / PUBLIC_FILE, f"{encode_public_key(new.public_key())}\n".encode(), mode=0o644)
        _write(path, new)
    if not isinstance(key := _read(path), Ed25519PrivateKey):
        raise _damaged(path)
    return key


class Identity:
    def __init__(self, state: Path) -> None:
        if not (path := state / ENCRYPTION_FILE).exists():
            _write(path, X25519PrivateKey.generate())
        if not isinstance(encryption := _read(path), X25519PrivateKey):
            raise _damaged(path)
        self.signing, self.encryption = door_key(state), encryption
        self.public = DoorKeys(
            signing=self.signing.public_key().public_bytes_raw(),
            encryption=self.encryption.public_key().public_bytes_raw(),
        )


class SiteTrust:
    """The key in the settings, and each to which the site has handed over since."""

    def __init__(self, settings: DoorSettings) -> None:
        self._first = settings.first_site_key
        self._path = settings.state / HANDOVERS_FILE
        stored = self._path.read_bytes().split(SEPARATOR) if settings.site and self._path.exists() else []
        self._steps = follow_handovers(self._first, stored)
        self._saved = len(self._steps)

    @property
    def keys(self) -> list[Ed25519PublicKey]:
        """Oldest first. They hold for the door's own files, which an earlier one may have signed."""
        return [self._first, *(key for _, key in self._steps)]

    @property
    def current(self) -> Ed25519PublicKey:
        """The only one that holds for what arrives."""
        return self.keys[-1]

    def follow(self, handovers: Sequence[bytes]) -> None:
        self._steps = self._steps + follow_handovers(self.current, handovers)

    def save(self) -> None:
        if len(steps := self._steps) != self._saved:
            write_atomically(self._path, joined(signed for signed, _ in steps))
            self._saved = len(steps)


def _write(path: Path, key: Ed25519PrivateKey | X25519PrivateKey) -> None:
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    write_atomically(path, key.private_bytes(*pem))


def _read(path: Path) -> object:
    try:
        return serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> DoorwardError:
    return DoorwardError(
        f"{path} is not the door's key. Restore it, or delete it, retire the door and add it again, "
        f"and give the lock any new {PUBLIC_FILE}."
    )
