import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from click.testing import CliRunner

from doorward.face.network_files import DETECTOR, LANDMARKER
from doorward.formats.pack import Pack
from doorward.formats.release import encode_template, load_release
from doorward.formats.roster import Member, SiteRules
from doorward.formats.signing import decode_public_key
from doorward_trainer.cli import main
from doorward_trainer.site.folder import create_site, open_site
from doorward_trainer.site.state import Consent, Person, StoredClip


class Operator:
    """Runs commands on one site, and looks at the result as a door or a thief would."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, typed=None, fails=False):
        arguments = [*map(str, arguments), "--site", str(self.folder)]
        result = CliRunner().invoke(main, arguments, input=typed, catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    def refused(self, *arguments, typed=None):
        """Return the message of a command that must fail and change nothing."""
        before = self.files()
        output = self.run(*arguments, typed=typed, fails=True)
        assert self.files() == before
        return output

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def release(self, folder=None):
        key = decode_public_key((self.folder / "site.pub").read_text())
        return load_release(folder or self.folder / "release", key)

    def members(self):
        return {member.name: member for member in self.release().roster.members.values()}

    def copy(self, folder):
        return Operator(shutil.copytree(self.folder, folder))


@pytest.fixture(scope="session")
def operator_of():
    return Operator


@pytest.fixture(scope="session")
def tracking_networks(networks, tmp_path_factory):
    """A models folder without the embedding."""
    folder = tmp_path_factory.mktemp("models")
    for network in (DETECTOR, LANDMARKER):
        shutil.copy(networks.folder / network.name, folder)
    return folder


@pytest.fixture
def office(tracking_networks, tmp_path):
    """A site of two people whose recordings and templates are mere tokens, for what needs no expert."""
    folder, now = tmp_path / "site", datetime.now(UTC)
    rules = SiteRules(false_accept_rate=1e-4, time_zone="Europe/Zurich")
    create_site(folder, rules, Pack("default", {"face": {"weights": np.ones(1)}}), tracking_networks)
    with open_site(folder) as site:
        for name in ("Ana Núñez", "Benedikt"):
            person_id = site.vault.admit()
            file = site.vault.store(person_id, f"a recording of {name}".encode())
            person = Person(
                member=Member(name=name),
                consent=Consent(given_at=now, statement="I agree."),
                clips=(
                    StoredClip(file=file, sha256="", kind="video", words=tuple("0123456789"), added_at=now),
                ),
                template=site.vault.store(person_id, encode_template({"face": {"of": np.array(name)}})),
            )
            site.commit(site.state.with_person(person_id, person))
    return Operator(folder)
