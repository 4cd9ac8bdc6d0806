"""A site's folder: making one, opening it for one command at a time, and committing a change.

    site.json            people, consent, rules and the serial
    site.key, site.pub   the site's secrets, and the public key that its doors hold
    keys/, people/       the vault
    models/ID/           the pack and networks that made the templates
    release/             what a door runs
    release-previous/    the same with the previous models, while some door is to keep those

A change first writes new files under new names, then replaces site.json, then renews the release and
deletes what is no longer named. So a crash leaves the old site or the new one.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from doorward.errors import DoorwardError
from doorward.face.network_files import door_files
from doorward.formats.archive import write_atomically
from doorward.formats.pack import Pack, Template
from doorward.formats.release import Listing, decode_template, load_roster, write_release
from doorward.formats.roster import Member, SiteRules
from doorward.formats.signing import encode_public_key
from doorward_trainer.site.keys import SiteKeys
from doorward_trainer.site.state import STATE_FILE, SiteState, random_id, site_file
from doorward_trainer.site.vault import Vault

if TYPE_CHECKING:  # A change of rules must not wait for the decoders and the runtimes to load.
    from doorward.face.networks import Networks
    from doorward_trainer.site.clips import Clip

KEY_FILE = "site.key"
PUBLIC_KEY_FILE = "site.pub"
RELEASE_FOLDER = "release"
PREVIOUS_RELEASE_FOLDER = "release-previous"
_PACK_FILE = "site.pack"


class _ReleaseFiles(TypedDict):
    pack: bytes
    networks: dict[str, bytes]
    templates: dict[str, bytes]


class Site:
    """Get one from `open_site`."""

    def __init__(self, folder: Path, state: SiteState, keys: SiteKeys) -> None:
        self.folder = folder
        self.state = state
        self.keys = keys
        self.vault = Vault(folder, keys.wrapping)

    def models_folder(self, models: str | None = None) -> Path:
        return self.folder / "models" / (models or self.state.models)

    def pack(self, models: str | None = None) -> Pack:
        return Pack.read(self.models_folder(models) / _PACK_FILE)

    @property
    def pack_name(self) -> str:
        """As the doors' receipts name it."""
        return Listing.of((self.models_folder() / _PACK_FILE).read_bytes()).short_name

    def networks(self) -> "Networks":
        from doorward.face.networks import Networks

        return Networks.load(self.models_folder())

    def templates(self) -> Mapping[str, Template]:
        return {
            person_id: decode_template(self.vault.read(person_id, person.template), person.member.name)
            for person_id, person in self.state.people.items()
        }

    def recordings(self) -> Iterator[tuple[str, list["Clip"]]]:
        """Yield each person's id with their decrypted enrolment clips."""
        for person_id, person in self.state.people.items():
            yield person_id, self.vault.clips(person_id, person)

    def store_models(self, name: str, pack: Pack, *network_folders: Path) -> None:
        """Keep copies, so that neither an upgrade nor an emptied cache can orphan the templates."""
        folder = self.models_folder(name)
        for each in (folder.parent, folder):
            each.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / _PACK_FILE, pack.encode())
        # Each network comes from the first folder that offers it.
        sources = {network: source for source in reversed(network_folders) for network in door_files(source)}
        for network, source in sources.items():
            write_atomically(folder / network.name, network.read(source))

    def set_member(self, person_id: str, member: Member) -> None:
        self.state.check_member(member, person_id)
        self.commit(self.state.with_person(person_id, self.state.people[person_id].changed(member=member)))

    def set_keys(self, keys: SiteKeys) -> None:
        """They hold for the doors from the next commit."""
        keys.write(self.folder / KEY_FILE)
        self.keys = keys
        public_key = encode_public_key(keys.signing.public_key())
        write_atomically(self.folder / PUBLIC_KEY_FILE, f"{public_key}\n".encode(), mode=0o644)

    def release_for(self, door: str) -> Path:
        return self.folder / (
            PREVIOUS_RELEASE_FOLDER if self.state.doors[door].on_previous else RELEASE_FOLDER
        )

    def forget(self, *person_ids: str) -> None:
        others = {key: person for key, person in self.state.people.items() if key not in person_ids}
        self.commit(self.state.changed(people=others, removed=(*self.state.removed, *person_ids)))

    def export(self, folder: Path) -> None:
        """Renew the release, with a copy in `folder`."""
        # Writing a release deletes the files that it does not list, so the folder must be ours.
        if folder.exists() and any(folder.iterdir()):
            try:
                load_roster(folder, self.keys.public_keys)
            except DoorwardError as error:
                raise DoorwardError(
                    f"{folder} holds something other than a release of this site. Name a new folder."
                ) from error
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.commit(self.state, folder)

    def commit(self, state: SiteState, release: Path | None = None) -> None:
        """Make `state` the site's, under the next serial. A copy of the release also goes to `release`."""
        state = state.changed(serial=max(state.serial, self.state.serial) + 1, issued_at=datetime.now(UTC))
        if state.removed != self.state.removed:
            state = state.changed(last_removal=state.serial)
        # Whatever can be refused is gathered before anything is replaced.
        roster = state.roster()
        present = self._gather(state.models, {key: person.template for key, person in state.people.items()})
        contents = dict.fromkeys([self.folder / RELEASE_FOLDER, *([release] if release else [])], present)
        if state.previous_models and state.previous_in_use:
            templates = {key: person.previous_template for key, person in state.people.items()}
            contents[self.folder / PREVIOUS_RELEASE_FOLDER] = self._gather(state.previous_models, templates)

        write_atomically(self.folder / STATE_FILE, state.model_dump_json(indent=1).encode())
        self.state = state
        for folder, files in contents.items():
            try:
                write_release(folder, self.keys.signing, roster, **files)
            except OSError as error:
                raise DoorwardError(
                    f"The site has changed, but the release in {folder} has not: {error.strerror}. "
                    "Put that right, then run `doorward release`."
                ) from error

    def _gather(self, models: str, templates: Mapping[str, str | None]) -> _ReleaseFiles:
        folder = self.models_folder(models)
        return {
            "pack": (folder / _PACK_FILE).read_bytes(),
            "networks": {network.name: network.read(folder) for network in door_files(folder)},
            "templates": {key: self.vault.read(key, name) for key, name in templates.items() if name},
        }

    def sweep(self) -> None:
        """Delete whatever site.json does not name."""
        state = SiteState.read(self.folder)
        self.vault.keep_only(state.people)
        kept = {self.models_folder(name) for name in (state.models, state.previous_models) if name}
        for folder in set(self.folder.glob("models/*/")) - kept:
            shutil.rmtree(folder)
        if not state.previous_in_use and (self.folder / PREVIOUS_RELEASE_FOLDER).exists():
            shutil.rmtree(self.folder / PREVIOUS_RELEASE_FOLDER)
        for unfinished in list(self.folder.glob(f".{STATE_FILE}.*")):
            unfinished.unlink()


def create_site(folder: Path, rules: SiteRules, pack: Pack, networks: Path, passphrase: str = "") -> None:
    """`networks` is the folder that holds them."""
    check_vacant(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        check_vacant(folder)
        folder.chmod(0o700)
        state = SiteState(site=random_id(), serial=1, rules=rules, models=random_id(), people={}, removed=())
        site = Site(folder, state, SiteKeys.generate(passphrase))
        try:
            site.set_keys(site.keys)
            site.store_models(state.models, pack, networks)
            site.commit(state)
        except BaseException:
            for path in list(folder.iterdir()):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            raise


def check_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        what = "is a site already" if (folder / STATE_FILE).exists() else "exists and is not an empty folder"
        raise DoorwardError(f"{folder} {what}. Name a new folder with --site.")


def read_keys(folder: Path, ask_passphrase: Callable[[], str] = str) -> SiteKeys:
    """For commands to the doors, which change nothing in the site and so need not wait for it."""
    return SiteKeys.read(site_file(folder).with_name(KEY_FILE), ask_passphrase)


@contextmanager
def open_site(folder: Path, ask_passphrase: Callable[[], str] = str) -> Iterator[Site]:
    """Hold the site against other commands. On leaving, erase what was removed or never committed."""
    site_file(folder)
    before = (folder / KEY_FILE).read_bytes()
    keys = read_keys(folder, ask_passphrase)
    with _locked(folder):
        if (folder / KEY_FILE).read_bytes() != before:  # while the passphrase was being typed
            keys = read_keys(folder, ask_passphrase)
        site = Site(folder, SiteState.read(folder), keys)
        try:
            yield site
        finally:
            site.sweep()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # The system releases this lock when its holder dies, so none is ever stale.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise DoorwardError(
                f"Another command is changing {folder}. Let it finish, or stop it."
            ) from error
        yield
    finally:
        os.close(descriptor)
