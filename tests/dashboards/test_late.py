import json
import secrets
import time
from contextlib import closing

import pytest

from doorward.door.clock import Clock
from doorward.door.store import Store
from doorward.link import late
from doorward.link.broker import Broker
from doorward.settings.door import AuditSettings, BrokerSettings, ClockSettings
from tests.broker_fixtures import PATIENCE_S, wait_until


class Teller:
    """A door's store and connection, without the door."""

    def __init__(self, store, port, with_scores=True):
        self.store, self.link = store, Broker(BrokerSettings(port=port), "door")
        self.news = late.LateNews(self.link, store, with_scores=with_scores)
        self.link.start()
        self.link.wait_until_connected(PATIENCE_S)

    def close(self):
        self.link.close()

    def decide_live(self):
        details = decide(self.store)
        assert self.link.send("door/decision", json.dumps(details).encode())
        self.news.sent_live("decision", details, self.link.connections)
        return details["attempt"]

    def catch_up(self):
        wait_until(lambda: self.news.tend() or self.store.note("told") == self.store.head().number)


def decide(store):
    details = {
        "attempt": secrets.token_hex(8),
        "reason": "granted",
        "person": "a" * 16,
        "scores": {"fused": 9},
    }
    store.write("decision", details)
    return details


def heard_late(client):
    client.sync()
    return [json.loads(payload) for payload in client.payloads("door/late/decision")]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(late, "SETTLE_S", 0)
    with closing(
        Store(tmp_path, AuditSettings(max_megabytes=0.5), Clock(ClockSettings(trust="always")))
    ) as opened:
        yield opened


def test_a_backlog_goes_once_in_order_even_across_restarts(store, broker, client, monkeypatch):
    monkeypatch.setattr(late, "_BATCH", 4)
    missed = [decide(store)["attempt"] for _ in range(10)]
    for _ in range(2):
        with closing(Teller(store, broker.port)) as teller:
            teller.decide_live()
            teller.catch_up()
    assert [news["attempt"] for news in heard_late(client)] == missed
    assert not any(message.retain for message in client.messages if "late" in message.topic)


def test_a_power_cut_does_not_repeat_a_backlog(store, broker, tmp_path):
    decide(store)
    with closing(Teller(store, broker.port)) as teller:
        teller.catch_up()
    with closing(Store(tmp_path, AuditSettings(max_megabytes=0.5), Clock(ClockSettings()))) as on_disk:
        assert on_disk.note("told") == 1


def test_what_vanished_into_a_dead_connection_is_sent_late(store, broker, client):
    with closing(Teller(store, broker.port)) as teller:
        broker.freeze()
        lost = teller.decide_live()
        teller.news.tend()
        broker.kill()
        broker.start()
        client.sync()
        teller.catch_up()
    assert [news["attempt"] for news in heard_late(client)] == [lost]


def test_late_news_keeps_scores_from_those_who_may_not_have_them(store, broker, client):
    decide(store)
    with closing(Teller(store, broker.port, with_scores=False)) as teller:
        teller.catch_up()
    assert [news["scores"] for news in heard_late(client)] == [None]


def test_it_waits_for_subscribers_to_return(store, broker, client, monkeypatch):
    monkeypatch.setattr(late, "SETTLE_S", 3600)
    decide(store)
    with closing(Teller(store, broker.port)) as teller:
        teller.news.tend()
        assert teller.link.round_trip(time.monotonic() + PATIENCE_S)
    assert heard_late(client) == []
