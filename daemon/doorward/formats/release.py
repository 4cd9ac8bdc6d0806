"""A release, the folder that a door runs.

    roster.signed             the rules and the removed people
    model.signed              the size and hash of every file below
    files/HASH                the pack, and one file for each person's templates
    networks/HASH/NAME        the networks, under the names that their loader expects

Paths follow from content, so a new release is written beside the old one and takes effect when
`model.signed` is replaced, and only files that changed need to travel.
"""

import hashlib
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import Field, StringConstraints

from doorward.arrays import nest, unnest
from doorward.errors import DoorwardError
from doorward.formats.archive import decode_arrays, encode_arrays, write_atomically
from doorward.formats.pack import Pack, Template
from doorward.formats.roster import MAX_PEOPLE, RandomId, Roster, Serial
from doorward.formats.signing import MAX_DOCUMENT_BYTES, Record, SignedDocument, Signers

ROSTER_FILE = "roster.signed"
MODEL_FILE = "model.signed"
TEMPLATE_VERSION = 1
MAX_FILE_BYTES = 256 * 2**20

FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")]


class Listing(Record):
    """Identifies one file's content."""

    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    size: int = Field(ge=0, le=MAX_FILE_BYTES)

    @classmethod
    def of(cls, content: bytes) -> Self:
        if len(content) > MAX_FILE_BYTES:
            raise DoorwardError(f"A release cannot hold a file of over {MAX_FILE_BYTES >> 20} MB.")
        return cls(sha256=hashlib.sha256(content).hexdigest(), size=len(content))

    @property
    def path(self) -> Path:
        """Where a release keeps this pack or template."""
        return Path("files", self.sha256)

    @property
    def short_name(self) -> str:
        return self.sha256[:8]

    def read(self, path: Path) -> bytes:
        content = _read(path, self.size)
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise DoorwardError(f"{path} is not the file that the site signed. Send the release again.")
        return content

    def matches(self, path: Path) -> bool:
        return path.exists() and hashlib.sha256(_read(path, self.size)).hexdigest() == self.sha256


class Model(SignedDocument):
    KIND = "model"
    VERSION = 1

    site: RandomId
    serial: Serial
    pack: Listing
    networks: dict[FileName, Listing] = Field(max_length=16)
    templates: dict[RandomId, Listing] = Field(max_length=MAX_PEOPLE)

    @property
    def networks_path(self) -> Path:
        names_and_hashes = " ".join(f"{name} {file.sha256}" for name, file in sorted(self.networks.items()))
        return Path("networks", hashlib.sha256(names_and_hashes.encode()).hexdigest()[:16])

    def files(self, members: Container[str]) -> dict[Path, Listing]:
        """What a door with these members needs, by its path in the release."""
        files = {self.networks_path / name: listing for name, listing in self.networks.items()}
        templates = (listing for person, listing in self.templates.items() if person in members)
        return files | {listing.path: listing for listing in (self.pack, *templates)}


@dataclass(frozen=True)
class Release:
    roster: Roster
    model: Model
    pack: Pack
    templates: Mapping[str, Template]  # by person id, of the roster's members alone
    networks_folder: Path


def load_release(folder: Path, site_key: Signers, model_file: str = MODEL_FILE) -> Release:
    """Check both signatures and every file's hash. Raises DoorwardError."""
    return open_release(folder, load_roster(folder, site_key), load_model(folder, site_key, model_file), {})


def open_release(
    folder: Path,
    roster: Roster,
    model: Model,
    loaded: Mapping[Listing, Template],
    between: Callable[[], None] = lambda: None,
) -> Release:
    """Templates that are `loaded` already are not read again. `between` is called before each other one."""
    if model.site != roster.site:
        raise DoorwardError(f"{folder / MODEL_FILE} is for another site than the roster. Send both again.")
    for name, listing in model.networks.items():
        listing.read(folder / model.networks_path / name)

    def template(listing: Listing) -> Template:
        between()
        return decode_template(listing.read(folder / listing.path), str(folder / listing.path))

    pack_path = folder / model.pack.path
    return Release(
        roster,
        model,
        Pack.decode(model.pack.read(pack_path), str(pack_path)),
        {
            person: loaded.get(listing) or template(listing)
            for person, listing in model.templates.items()
            if person in roster.members
        },
        folder / model.networks_path,
    )


def load_roster(folder: Path, site_key: Signers) -> Roster:
    """The roster alone, which applies even when the model beside it cannot be loaded."""
    path = folder / ROSTER_FILE
    return Roster.verify(_read(path, MAX_DOCUMENT_BYTES), site_key, str(path))


def load_model(folder: Path, site_key: Signers, name: str = MODEL_FILE) -> Model:
    return Model.verify(_read(folder / name, MAX_DOCUMENT_BYTES), site_key, str(folder / name))


def check_succession(current: Roster | Model, offered: Roster | Model) -> None:
    """Raise DoorwardError unless `offered` is `current` itself or may replace it."""
    cure = "Use the site's latest copy, or bring this one up to date with `doorward restore`."
    if offered.site != current.site:
        raise DoorwardError(f"The new {offered.KIND} is for another site. {cure}")
    if offered.serial <= current.serial and offered != current:
        raise DoorwardError(
            f"The new {offered.KIND} has serial {offered.serial}, but {current.serial} is in use. {cure}"
        )
    if isinstance(current, Roster) and isinstance(offered, Roster):  # noqa: SIM102
        if returning := set(current.removed) - set(offered.removed):
            raise DoorwardError(f"The new roster forgets that {min(returning)} was removed. {cure}")


def write_release(
    folder: Path,
    key: Ed25519PrivateKey,
    roster: Roster,
    *,
    pack: bytes,
    networks: Mapping[str, bytes],
    templates: Mapping[str, bytes],
) -> None:
    """Update `folder`, which holds a whole release at every moment. Files no longer listed are deleted."""
    model = Model(
        site=roster.site,
        serial=roster.serial,
        pack=Listing.of(pack),
        networks={name: Listing.of(content) for name, content in networks.items()},
        templates={person: Listing.of(content) for person, content in templates.items()},
    )
    files = {folder / model.pack.path: pack}
    files |= {folder / model.networks_path / name: content for name, content in networks.items()}
    files |= {folder / model.templates[person].path: content for person, content in templates.items()}
    for path, content in files.items():
        for parent in (folder, folder / path.relative_to(folder).parts[0], path.parent):
            parent.mkdir(mode=0o700, exist_ok=True)
        if not path.exists() or path.read_bytes() != content:
            write_atomically(path, content)
    write_atomically(folder / ROSTER_FILE, roster.sign(key))
    write_atomically(folder / MODEL_FILE, model.sign(key))
    for stale in {*folder.glob("files/*"), *folder.glob("networks/*/*")} - files.keys():
        stale.unlink()


def encode_template(template: Template) -> bytes:
    return encode_arrays(nest({"template": {"version": np.array(TEMPLATE_VERSION)}, **template}))


def decode_template(data: bytes, source: str) -> Template:
    arrays = decode_arrays(data, source)
    if not np.array_equal(arrays.get("template/version", ()), TEMPLATE_VERSION):
        raise DoorwardError(f"{source} is not a template of format {TEMPLATE_VERSION}. Upgrade Doorward.")
    return {trait: group for trait, group in unnest(arrays).items() if trait != "template"}


def _read(path: Path, limit_bytes: int) -> bytes:
    """Read one byte past the limit at most, which is enough to tell that a file is too long."""
    try:
        with path.open("rb") as file:
            return file.read(limit_bytes + 1)
    except OSError as error:
        raise DoorwardError(
            f"Cannot read {path}: {error.strerror}. Check the path, or run `doorward push`."
        ) from error
