from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import patch

import numpy as np
import pytest

from doorward.formats.pack import Pack
from doorward.formats.release import encode_template
from doorward.formats.roster import Member, SiteRules
from doorward_trainer.site.folder import create_site, open_site
from doorward_trainer.site.state import Consent, Person
from tests.faults.scripted import ADA, BOB
from tests.fleet.building import SCRIPTED, Building
from tests.trainer.site.conftest import Operator, tracking_networks  # noqa: F401


def admit(site, name, person_id, size=200):
    """The site's state with someone whose template is noise, for the scripted verifier."""
    with patch("doorward_trainer.site.vault.random_id", return_value=person_id):
        site.vault.admit()
    noise = np.random.default_rng(int(person_id, 16)).integers(0, 256, size, np.uint8)
    person = Person(
        member=Member(name=name),
        consent=Consent(given_at=datetime.now(UTC), statement="I agree."),
        clips=(),
        template=site.vault.store(person_id, encode_template({"face": {"noise": noise}})),
    )
    return site.state.with_person(person_id, person)


@pytest.fixture
def operator(tracking_networks, tmp_path):  # noqa: F811
    folder = tmp_path / "site"
    create_site(
        folder, SiteRules(false_accept_rate=1e-4, time_zone="UTC"), Pack("default", {}), tracking_networks
    )
    with open_site(folder) as site:
        for name, person_id in (("Ada", ADA), ("Bob", BOB)):
            site.commit(admit(site, name, person_id))
    return Operator(folder)


@pytest.fixture
def plot(operator, mosquitto_program, tmp_path):
    """A building with no door yet. Its daemons are real but for the verifier, which is scripted."""
    with closing(Building(operator, mosquitto_program, tmp_path, SCRIPTED)) as building:
        yield building


@pytest.fixture
def front(plot):
    plot.open("front")
    plot.operator.run("push")
    return plot.doors["front"]
