"""The topics between a site and its doors. See docs/updates.md."""

from doorward.formats.encryption import Parcel

# Below a door's root.
FROM_SITE = ("offer", "challenge", "command")
TO_SITE = ("pairing", "receipt", "nonce", "reply")


def site_root(site: str) -> str:
    return f"doorward-site/v1/{site}"


def files_topic(site: str) -> str:
    return f"{site_root(site)}/files"


def chunk_topic(site: str, parcel: Parcel | str, index: int) -> str:
    return f"{files_topic(site)}/{parcel if isinstance(parcel, str) else parcel.name}/{index}"
