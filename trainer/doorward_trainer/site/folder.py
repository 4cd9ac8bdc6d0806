"""A site's folder: making one, opening it for one command at a time, and committing a change.

    site.json            people, consent, rules and the serial
    site.key, site.pub   the site's secrets, and the public key that its doors hold
    keys/, people/       the vault
    models/ID/           the pack and networks that made the templates
    release/             what a door runs

A change first writes new files under new names, then replaces site.json, then renews the release and
deletes what is no longer named. So a crash leaves the old site or the new one.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.face.networks import Networks, door_files
from doorward.formats.archive import write_atomically
from doorward.formats.pack import Pack, Template
from doorward.formats.release import decode_template, load_roster, write_release
from doorward.formats.roster import Member, SiteRules
from doorward.formats.signing import encode_public_key
from doorward_trainer.site.clips import Clip
from doorward_trainer.site.keys import SiteKeys
from doorward_trainer.site.state import STATE_FILE, SiteState, random_id
from doorward_trainer.site.vault import Vault

KEY_FILE = "site.key"
PUBLIC_KEY_FILE = "site.pub"
RELEASE_FOLDER = "release"
_PACK_FILE = "site.pack"


class Site:
    """Get one from `open_site`."""

    def __init__(self, folder: Path, state: SiteState, keys: SiteKeys) -> None:
        self.folder = folder
        self.state = state
        self.keys = keys
        self.vault = Vault(folder, keys.wrapping)

    def models_folder(self, models: str | None = None) -> Path:
        return self.folder / "models" / (models or self.state.models)

    def pack(self) -> Pack:
        return Pack.read(self.models_folder() / _PACK_FILE)

    def networks(self) -> Networks:
        return Networks.load(self.models_folder())

    def templates(self) -> Mapping[str, Template]:
        return {
            person_id: decode_template(self.vault.read(person_id, person.template), person.member.name)
            for person_id, person in self.state.people.items()
        }

    def recordings(self) -> Iterator[tuple[str, list[Clip]]]:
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

    def forget(self, *person_ids: str) -> None:
        others = {key: person for key, person in self.state.people.items() if key not in person_ids}
        self.commit(self.state.changed(people=others, removed=(*self.state.removed, *person_ids)))

    def export(self, folder: Path) -> None:
        """Renew the release, with a copy in `folder`."""
        # Writing a release deletes the files that it does not list, so the folder must be ours.
        if folder.exists() and any(folder.iterdir()):
            try:
                load_roster(folder, self.keys.signing.public_key())
            except DoorwardError as error:
                raise DoorwardError(
                    f"{folder} holds something other than a release of this site. Name a new folder."
                ) from error
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.commit(self.state, folder)

    def commit(self, state: SiteState, release: Path | None = None) -> None:
        """Make `state` the site's, under the next serial. A copy of the release also goes to `release`."""
        state = state.changed(serial=self.state.serial + 1)
        # Whatever can be refused is gathered before anything is replaced.
        roster = state.roster()
        models = self.models_folder(state.models)
        pack = (models / _PACK_FILE).read_bytes()
        networks = {network.name: network.read(models) for network in door_files(models)}
        templates = {key: self.vault.read(key, person.template) for key, person in state.people.items()}

        write_atomically(self.folder / STATE_FILE, state.model_dump_json(indent=1).encode())
        self.state = state
        for folder in (self.folder / RELEASE_FOLDER, *([release] if release else [])):
            try:
                write_release(
                    folder, self.keys.signing, roster, pack=pack, networks=networks, templates=templates
                )
            except OSError as error:
                raise DoorwardError(
                    f"The site has changed, but the release in {folder} has not: {error.strerror}. "
                    "Put that right, then run `doorward release`."
                ) from error

    def sweep(self) -> None:
        """Delete whatever site.json does not name."""
        state = SiteState.read(self.folder)
        self.vault.keep_only(state.people)
        for folder in set(self.folder.glob("models/*/")) - {self.models_folder(state.models)}:
            shutil.rmtree(folder)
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
        site = Site(folder, state, SiteKeys.generate())
        try:
            site.keys.write(folder / KEY_FILE, passphrase)
            public_key = encode_public_key(site.keys.signing.public_key())
            write_atomically(folder / PUBLIC_KEY_FILE, f"{public_key}\n".encode(), mode=0o644)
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


@contextmanager
def open_site(folder: Path, ask_passphrase: Callable[[], str] = str) -> Iterator[Site]:
    """Hold the site against other commands. On leaving, erase what was removed or never committed."""
    SiteState.read(folder)
    keys = SiteKeys.read(folder / KEY_FILE, ask_passphrase)
    with _locked(folder):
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
