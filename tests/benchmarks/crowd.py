"""Many people from one template, since no public recordings show a thousand people with all three traits."""

from datetime import UTC, datetime

import numpy as np

from doorward.formats.release import encode_template
from doorward.formats.roster import Member
from doorward.media import DIGITS
from doorward_trainer.site.folder import open_site
from doorward_trainer.site.state import Consent, Person, StoredClip

_WHO = ("embedding", "nodes", "offsets/directions", "offsets/colour")


def strangers(template, count, rng):
    """Full templates, whose faces and voices are shuffled so that none is taken for the original."""
    return [
        {
            trait: {
                name: rng.permuted(each, axis=-1) if name in _WHO else each.copy()
                for name, each in part.items()
            }
            for trait, part in template.items()
        }
        for _ in range(count)
    ]


def admit(folder, templates):
    """Add a person to the site for each template. Their three recordings are mere tokens."""
    with open_site(folder) as site:
        people = dict(site.state.people)
        for template in templates:
            key = site.vault.admit()
            people[key] = Person(
                member=Member(name=f"Person {len(people)}"),
                consent=Consent(given_at=datetime.now(UTC), statement="I agree."),
                clips=tuple(_token(site.vault.store(key, b"")) for _ in range(3)),
                template=site.vault.store(key, encode_template(template)),
            )
        site.commit(site.state.changed(people=people))


def _token(file):
    return StoredClip(file=file, sha256=4 * file, kind="video", words=DIGITS, added_at=datetime.now(UTC))


def add_people(folder, template, count):
    admit(folder, strangers(template, count, np.random.default_rng()))
