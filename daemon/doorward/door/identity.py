"""The door's own key, which signs its audit head and its unlocks."""

from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.errors import DoorwardError
from doorward.formats.archive import write_atomically
from doorward.formats.signing import encode_public_key

PRIVATE_FILE = "door.key"
PUBLIC_FILE = "door.pub"


def door_key(state: Path) -> Ed25519PrivateKey:
    """Load the key from the state folder, making it on first use."""
    path = state / PRIVATE_FILE
    if not path.exists():
        new = Ed25519PrivateKey.generate()
        write_atomically(state / PUBLIC_FILE, f"{encode_public_key(new.public_key())}\n".encode(), mode=0o644)
        pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        write_atomically(path, new.private_bytes(*pem))
    damaged = (
        f"{path} is not the door's key. Restore it, or delete it and give the lock the new {PUBLIC_FILE}."
    )
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError) as error:
        raise DoorwardError(damaged) from error
    if not isinstance(key, Ed25519PrivateKey):
        raise DoorwardError(damaged)
    return key
