import json
from pathlib import Path

import jsonschema
from click.testing import CliRunner

from doorward.link.messages import CHANNELS
from doorward_trainer.cli import main
from tests.faults.rig import ROOT
from tests.faults.scripted import ADA, Visitor

DOCS = Path(__file__).parents[2] / "docs"


def published_schema(topic):
    return json.loads((DOCS / "schemas" / f"{topic.replace('/', '-')}.json").read_text())


def test_the_published_schemas_are_the_models(tmp_path):
    assert CliRunner().invoke(main, ["schemas", str(tmp_path)]).exit_code == 0
    fresh, kept = (
        {path.name: json.loads(path.read_text()) for path in folder.iterdir()}
        for folder in (tmp_path, DOCS / "schemas")
    )
    assert fresh == kept, "run: doorward schemas docs/schemas"


def test_the_manual_names_every_topic():
    assert [topic for topic in CHANNELS if f"`{topic}`" not in (DOCS / "mqtt.md").read_text()] == []


def test_a_real_door_fits_every_schema_and_tells_of_an_outage_only_late(door, broker, client):
    door.start()
    door.admit(Visitor.ADA)
    door.attempt(Visitor.STRANGER)
    door.attempt(Visitor.CRASHES_THE_SCORER)
    prompt = door.prompt()
    door.settle()
    live = len(client.payloads(f"{ROOT}/decision"))
    broker.kill()
    door.answer(prompt, Visitor.ADA)
    door.wait(lambda: door.audit("lock")[-1]["attempt"] == prompt["attempt"], "the decision")
    broker.start()

    late = door.next("late/decision")
    assert (late["attempt"], late["granted"], late["person"]) == (prompt["attempt"], True, ADA)
    assert door.next("late/lock")["outcome"] == "unreachable"
    assert len(client.payloads(f"{ROOT}/decision")) == live
    assert len(client.payloads(f"{ROOT}/late/decision")) == 1
    for topic, channel in CHANNELS.items():
        schema, payloads = published_schema(topic), client.payloads(f"{ROOT}/{topic}")
        assert payloads, topic
        for payload in payloads:
            # Stricter than for readers: a door may send no field that the schema leaves out.
            closed = schema | {"additionalProperties": False}
            jsonschema.validate(json.loads(payload) if channel.is_json else payload.decode(), closed)
            channel.read(payload)


def test_health_and_release_follow_the_door(door, client):
    def latest(topic):
        return json.loads(client.payloads(f"{ROOT}/{topic}")[-1])

    door.start()
    assert door.next("release")["people"] == 2
    assert door.next("health")["alarms"] == ["replay-source"]
    door.release(members={})
    door.wait(lambda: (latest("release")["roster"], latest("release")["people"]) == (2, 0), "the release")
    (door.folder / "release" / "roster.signed").write_text("damaged")
    door.wait(
        lambda: latest("release")["refused"] and "release-refused" in latest("health")["alarms"], "the alarm"
    )
