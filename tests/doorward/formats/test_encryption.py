import random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from doorward.errors import DoorwardError
from doorward.formats.encryption import CHUNK_BYTES, MAX_MESSAGE_BYTES, Parcel, decrypt_with, encrypt_for
from doorward.formats.protocol import Handover, Reply, follow_handovers
from doorward.formats.release import Listing

KEY = bytes(32)


@given(st.integers(0, 2), st.integers(-2, 2), st.booleans())
def test_a_file_of_any_size_comes_back_from_its_chunks(whole_chunks, odd_bytes, compress):
    content = random.Random(0).randbytes(max(whole_chunks * CHUNK_BYTES + odd_bytes, 0))
    parcel = Parcel(KEY, Listing.of(content))
    chunks = [parcel.encrypt(index, content, compress=compress) for index in range(parcel.chunks)]
    assert b"".join(map(parcel.decrypt, range(parcel.chunks), chunks)) == content
    assert all(len(chunk) < MAX_MESSAGE_BYTES for chunk in chunks)


@given(st.data())
def test_a_chunk_fits_only_its_own_place_file_and_release_key(data):
    content = bytes(2 * CHUNK_BYTES)
    parcel = Parcel(KEY, Listing.of(content))
    chunk = parcel.encrypt(0, content, compress=True)
    altered = bytearray(chunk)
    altered[data.draw(st.integers(0, len(chunk) - 1))] ^= data.draw(st.integers(1, 255))
    others = Parcel(b"k" * 32, parcel.listing), Parcel(KEY, Listing.of(content + b"x"))
    wrong = [
        (parcel, 1, chunk),
        (parcel, 0, bytes(altered)),
        (parcel, 0, chunk[: data.draw(st.integers(0, 40))]),
    ]
    for reader, index, offered in (*wrong, *((other, 0, chunk) for other in others)):
        with pytest.raises(DoorwardError):
            reader.decrypt(index, offered)
    assert parcel.name not in [other.name for other in others]


def test_a_chunk_cannot_unpack_to_more_than_its_listing_says():
    parcel = Parcel(KEY, Listing.of(bytes(10)))
    with pytest.raises(DoorwardError):
        parcel.decrypt(0, parcel.encrypt(0, bytes(CHUNK_BYTES), compress=True))


def test_the_longest_reply_fits_a_message_and_opens_for_its_key_and_purpose_alone():
    key = X25519PrivateKey.generate()
    signed = Reply(request="0" * 16, number=0, kind="part", body=bytes(CHUNK_BYTES)).sign(
        Ed25519PrivateKey.generate()
    )
    encrypted = encrypt_for(key.public_key().public_bytes_raw(), signed, "reply")
    assert len(encrypted) < MAX_MESSAGE_BYTES
    assert decrypt_with(key, encrypted, "reply") == signed
    for wrong in (
        (X25519PrivateKey.generate(), encrypted, "reply"),
        (key, encrypted, "offer"),
        (key, b"", "reply"),
    ):
        with pytest.raises(DoorwardError):
            decrypt_with(*wrong)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=8), st.integers(0, 4))
def test_only_the_key_in_force_can_hand_over(steps, first):
    keys = [Ed25519PrivateKey.from_private_bytes(bytes([number]) * 32) for number in range(5)]
    signed = [
        Handover(new_key=keys[new].public_key().public_bytes_raw()).sign(keys[old]) for old, new in steps
    ]
    expected = [first]
    for old, new in steps:
        expected += [new] if old == expected[-1] else []
    followed = follow_handovers(keys[first].public_key(), signed)
    assert [key for _, key in followed] == [keys[number].public_key() for number in expected[1:]]
