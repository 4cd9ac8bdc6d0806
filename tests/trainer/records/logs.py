"""Audit logs and sites made up for tests, without a door or a recording."""

import json
import secrets
from datetime import UTC, datetime

from doorward.door.audit import answer_query
from doorward.door.store import Entry, chain_hash
from doorward.formats.roster import Member, SiteRules
from doorward_trainer.site.state import Consent, Person, SiteState, StoredClip

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class Log:
    """Stands in for a door's store, with times that the test chooses."""

    def __init__(self, max_days=36_500):
        self.records, self.max_days = [], max_days

    def write(self, event, time, **details):
        body = json.dumps({"time": time.isoformat(), "clock_trusted": True, "event": event, **details})
        number, previous = (self.records[-1].number + 1, self.records[-1].hash) if self.records else (1, "")
        self.records.append(Entry(number, body, previous, chain_hash(number, body, previous)))

    def decide(self, time, person=None, fused=30.0, reason=None):
        scores = {"scores": {"egm": 0.8, "hmm": 2.5, "fused": fused}} if person else {}
        attempt, reason = secrets.token_hex(8), reason or ("granted" if person else "no-match")
        self.write("decision", time, attempt=attempt, reason=reason, person=person, **scores)
        return attempt

    def entries(self, after=0):
        return iter(self.records[max(after + 1 - self.records[0].number, 0) :] if self.records else ())

    def ask(self, query):
        return answer_query(self, query)


def person(name, added_at=LONG_AGO, template=None, **rules):
    clip = StoredClip(file="f" * 16, sha256="", kind="video", words=tuple("0123456789"), added_at=added_at)
    return Person(
        member=Member(name=name, **rules),
        consent=Consent(given_at=LONG_AGO, statement="I agree."),
        clips=(clip,),
        template=template or secrets.token_hex(8),
    )


def state_of(people, **rules):
    rules = SiteRules(false_accept_rate=1e-4, time_zone="Europe/Zurich", **rules)
    return SiteState(site="5" * 16, serial=1, rules=rules, models="6" * 16, people=people, removed=())
