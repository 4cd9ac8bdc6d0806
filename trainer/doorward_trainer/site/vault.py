"""Each person's recordings and template, encrypted under a key of their own."""

import os
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from doorward.formats.archive import write_atomically
from doorward_trainer.site.keys import KEY_BYTES, seal, unseal
from doorward_trainer.site.state import Person, random_id

if TYPE_CHECKING:
    from doorward_trainer.site.clips import Clip


@dataclass(frozen=True)
class Vault:
    """The keys are in a folder apart, so that a copy of `people/` alone is of no use after an erasure."""

    folder: Path
    wrapping_key: bytes = field(repr=False)

    def admit(self) -> str:
        """Make a new person's id and key."""
        person_id = random_id()
        for folder in (self.folder / "keys", self.folder / "people", self.folder / "people" / person_id):
            folder.mkdir(mode=0o700, exist_ok=True)
        key = seal(self.wrapping_key, secrets.token_bytes(KEY_BYTES), person_id)
        write_atomically(self.folder / "keys" / person_id, key)
        return person_id

    def store(self, person_id: str, content: bytes) -> str:
        name = random_id()
        write_atomically(self.folder / "people" / person_id / name, seal(self._key(person_id), content, name))
        return name

    def read(self, person_id: str, name: str) -> bytes:
        return _unseal_file(self._key(person_id), self.folder / "people" / person_id / name)

    def clips(self, person_id: str, person: Person) -> list["Clip"]:
        """A person's recordings, decrypted in memory only."""
        # Imported here, since most commands have no use for the decoders.
        from doorward.capture.files import MemoryFile
        from doorward_trainer.site.clips import Clip

        return [
            Clip(
                MemoryFile(f"{person.member.name}'s recording {number}", self.read(person_id, clip.file)),
                clip.kind,
                clip.words,
            )
            for number, clip in enumerate(person.clips, 1)
        ]

    def keep_only(self, people: Mapping[str, Person]) -> None:
        """Erase everyone else, and whatever an interrupted command left behind."""
        for path in list(self.folder.glob("keys/*")):
            if path.name not in people:
                _overwrite(path)
                path.unlink()
        for folder in list(self.folder.glob("people/*/")):
            if person := people.get(folder.name):
                in_use = {person.template, person.previous_template, *(clip.file for clip in person.clips)}
                for path in [path for path in folder.iterdir() if path.name not in in_use]:
                    path.unlink()
            else:
                shutil.rmtree(folder)

    def _key(self, person_id: str) -> bytes:
        return _unseal_file(self.wrapping_key, self.folder / "keys" / person_id)


def _unseal_file(key: bytes, path: Path) -> bytes:
    failure = f"{path} is damaged. Restore it from a backup, or forget that person and enrol them again."
    return unseal(key, path.read_bytes(), path.name, failure)


def _overwrite(path: Path) -> None:
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
        file.flush()
        os.fsync(file.fileno())
