import json
import re

from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, StrictUndefined

from doorward.formats.roster import Member
from doorward.link.home_assistant import discovery_topic
from doorward.settings.door import HomeAssistantSettings
from doorward_trainer.broker.accounts import Account, Wiring
from tests.faults.rig import ROOT
from tests.faults.scripted import ADA, BOB, Visitor

CONFIG = discovery_topic("front", HomeAssistantSettings())
NAME = '{{ 7*7 }} "Zoë"/李 #+= <b>'


def shown(client, component):
    """The entity's state, by its own template."""
    environment = Environment(undefined=StrictUndefined)
    payloads = client.payloads(component["state_topic"])
    return payloads and environment.from_string(component["value_template"]).render(
        value_json=json.loads(payloads[-1])
    )


def test_the_entities_follow_and_command_a_real_door(door, client):
    door.release({ADA: Member(name=NAME), BOB: Member(name="Bob")})
    door.start(home_assistant={"names": True})
    entities = client.next_json(CONFIG)["components"]
    door.wait(lambda: shown(client, entities["release"]) == "roster 2, model 2", "the release")
    assert shown(client, entities["health"]) == "ON"  # a replayed camera is an alarm

    client.publish(entities["trigger"]["command_topic"], entities["trigger"]["payload_press"])
    door.answer(door.next("prompt"), Visitor.ADA)
    event = client.next_json(entities["access"]["state_topic"])
    assert (event["event_type"], event["name"]) == ("granted", NAME)
    door.wait(lambda: shown(client, entities["last_person"]) == NAME, "the last person")
    assert {message.topic for message in client.messages if b"7*7" in message.payload} == {
        f"{ROOT}/home-assistant/access",
        f"{ROOT}/home-assistant/person",
    }

    client.publish(entities["inhibit"]["command_topic"], "ON")
    door.wait(lambda: shown(client, entities["inhibit"]) == "ON", "the switch")
    client.publish("homeassistant/status", "online")
    assert client.next_json(CONFIG)["components"] == entities
    door.release({BOB: Member(name="Bob")}, removed=(ADA,))
    door.wait(lambda: shown(client, entities["last_person"]) == "None", "the name to go")


def test_names_are_sent_only_when_asked_for(door, client):
    door.start(home_assistant={})
    door.admit(Visitor.ADA)
    assert door.next("home-assistant/access")["name"] == ADA
    assert not any(b"Ada" in message.payload for message in client.messages)


def test_only_home_assistant_may_read_names_and_it_cannot_command_a_lock():
    lock = {"kind": "nuki", "id": "2BB28570"}
    wiring = Wiring.model_validate({"door": "front", "home_assistant": {}, "lock": lock})
    home = Account(role="home-assistant", name="hub", wirings=(wiring,)).access
    assert f"{ROOT}/home-assistant/person" in home.read
    assert home.write == {f"{ROOT}/trigger", f"{ROOT}/inhibit/set", "homeassistant/status"}
    assert CONFIG in Account(role="door", name="front", wirings=(wiring,)).access.write
    assert not any("home-assistant" in topic for topic in Account(role="dashboard", name="hall").access.read)


@given(st.text(min_size=1))
def test_any_door_gets_a_topic_that_discovery_accepts(name):
    assert re.fullmatch(
        r"homeassistant/device/[a-z0-9-]+/config", discovery_topic(name, HomeAssistantSettings())
    )
