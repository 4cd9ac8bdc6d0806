"""What keeps releases and replies from the broker and whoever listens to it. See docs/updates.md."""

import secrets
import zlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from doorward.errors import DoorwardError
from doorward.formats.release import Listing

CHUNK_BYTES = 2**17
# A chunk with all that is wrapped around it, base64 included.
MAX_MESSAGE_BYTES = 2 * CHUNK_BYTES

_NONCE_BYTES = 12
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def encrypt_for(public_key: bytes, content: bytes, purpose: str) -> bytes:
    """HPKE (RFC 9180) in base mode. It does not prove the sender, so a signature always goes with it."""
    return _SUITE.encrypt(content, X25519PublicKey.from_public_bytes(public_key), _label(purpose))


def decrypt_with(key: X25519PrivateKey, encrypted: bytes, purpose: str) -> bytes:
    try:
        return _SUITE.decrypt(encrypted, key, _label(purpose))
    except (InvalidTag, ValueError) as error:
        raise DoorwardError(f"The {purpose} is encrypted for another key.") from error


class Parcel:
    """One file of a release as the broker holds it: a name that tells nothing, and encrypted chunks.

    Name and key follow from the file's hash, so a file that has not changed need not travel again, and
    one that no manifest lists any more cannot be read, even with the release key.
    """

    def __init__(self, release_key: bytes, listing: Listing) -> None:
        derived = HKDF(SHA256(), 48, salt=None, info=_label(f"file {listing.sha256}")).derive(release_key)
        self.listing = listing
        self.name = derived[32:].hex()
        self.chunks = -(-listing.size // CHUNK_BYTES)
        self._cipher = AESGCM(derived[:32])

    def encrypt(self, index: int, content: bytes, *, compress: bool) -> bytes:
        """Chunk `index` of the file's whole `content`."""
        piece = content[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, zlib.compress(piece, 6 if compress else 0), b"%d" % index)

    def decrypt(self, index: int, chunk: bytes) -> bytes:
        size = min(CHUNK_BYTES, self.listing.size - index * CHUNK_BYTES)
        fault = "A chunk on the broker is not the one that the site sent. Run `doorward push --again`."
        try:
            packed = self._cipher.decrypt(chunk[:_NONCE_BYTES], chunk[_NONCE_BYTES:], b"%d" % index)
            piece = zlib.decompressobj().decompress(packed, size + 1)
        except (InvalidTag, ValueError, zlib.error) as error:
            raise DoorwardError(fault) from error
        if len(piece) != size:
            raise DoorwardError(fault)
        return piece


def _label(purpose: str) -> bytes:
    return f"doorward 1 {purpose}".encode()
