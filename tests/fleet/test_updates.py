"""What can go wrong with an update, by accident or by design. The verifier is scripted."""

import itertools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.errors import DoorwardError
from doorward.formats.encryption import CHUNK_BYTES, Parcel
from doorward.formats.pack import Pack
from doorward.formats.protocol import Handover
from doorward.formats.release import Listing, load_model
from doorward_trainer.fleet.session import connect
from doorward_trainer.site.folder import open_site, read_keys
from doorward_trainer.site.state import random_id
from tests.faults.scripted import ADA, BOB, Visitor
from tests.fleet.conftest import admit
from tests.fleet.forger import Forger


def chunks_sent(building, since):
    return [each for each in building.wire.messages[since:] if "/files/" in each.topic and each.payload]


def change_pack(operator, **parts):
    """What `rebuild` does, for templates that no expert made."""
    with open_site(operator.folder) as site:
        state, models = site.state, random_id()
        site.store_models(models, Pack("default", parts), site.models_folder())
        people = {key: each.changed(previous_template=each.template) for key, each in state.people.items()}
        site.commit(state.changed(models=models, previous_models=state.models, people=people))


def noise(size):
    return {"noise": np.random.default_rng(size).integers(0, 256, size, np.uint8)}


def test_a_door_without_a_release_runs_and_admits_nobody(plot):
    plot.open("front")
    assert plot.doors["front"].attempt(Visitor.ADA)["reason"] == "no-release"
    assert "ready to pair" in plot.operator.run("door", "list")
    assert "not paired" in plot.operator.refused("unlock", "front")


def test_a_new_person_costs_kilobytes_and_a_restart_costs_nothing(plot, front):
    since = len(plot.wire.messages)
    with open_site(plot.operator.folder) as site:
        site.commit(admit(site, "Cy", "c" * 16))
    plot.operator.run("push")
    assert len(chunks_sent(plot, since)) == 3  # the roster, the model's list, the template
    assert sum(len(each.payload) for each in plot.wire.messages[since:]) < 10_000

    def stamps():
        return {
            path: path.stat().st_mtime_ns for path in (front.state / "release").rglob("*") if path.is_file()
        }

    before = stamps()
    front.kill()
    front.start()
    front.await_receipt(offer=plot.serial, percent=None)
    assert stamps() == before


def test_a_door_catches_up_from_a_restarted_broker_with_the_laptop_off(plot, front):
    front.kill()
    assert "REMOVAL NOT CONFIRMED; offline" in plot.operator.run("forget", "Bob", "--yes")
    plot.broker.stop()
    assert "have not been told" in plot.operator.run("rules", "Ada", "--suspend", fails=True)
    plot.broker.start()
    plot.tap()
    front.start()
    front.await_receipt(model=plot.serial - 1, percent=None)
    assert not front.attempt(Visitor.BOB)["granted"]
    assert front.opens_for(Visitor.ADA)
    assert "behind" in plot.operator.run("door", "list")
    plot.operator.run("push")
    assert front.attempt(Visitor.ADA)["reason"] == "not-permitted"


def test_a_model_that_crashes_leaves_the_old_one_serving_and_the_roster_applies(plot, front):
    model = front.receipt["model"]
    change_pack(plot.operator, crash=noise(1))
    output = plot.operator.run("forget", "Bob", "--yes", fails=True)
    assert "erasure confirmed; REFUSED" in output
    assert "self-test (it crashed" in output
    assert (front.receipt["roster"], front.receipt["model"]) == (plot.serial, model)
    front.kill()
    front.start()
    assert front.opens_for(Visitor.ADA)
    assert not front.attempt(Visitor.BOB)["granted"]

    plot.operator.run("rollback")
    assert not front.attempt(Visitor.BOB)["granted"]
    assert (front.receipt["model"], front.receipt["fault"]) == (plot.serial, None)


def test_a_cut_transfer_resumes_at_both_ends_and_the_door_works_meanwhile(plot, front):
    change_pack(plot.operator, large=noise(48 * CHUNK_BYTES))

    def cut(done, total):
        if done > 40 * CHUNK_BYTES:
            raise DoorwardError("The laptop's lid is shut.")

    with open_site(plot.operator.folder) as site, connect(site.folder) as fleet:
        with pytest.raises(DoorwardError, match="lid"):
            fleet.publish(site, cut)
        fleet.sync()
    front.await_receipt(percent=80)
    assert front.opens_for(Visitor.ADA)
    assert "confirmed" in plot.operator.run("unlock", "front")

    front.kill()
    since, log = len(plot.wire.messages), len(plot.broker.log)
    front.start()
    plot.operator.run("push")
    assert len(chunks_sent(plot, since)) < 24
    keys = read_keys(plot.operator.folder)
    pack = Parcel(keys.release, load_model(plot.operator.folder / "release", keys.public_keys).pack)
    assert f"{pack.name}/47 (QoS" in plot.broker.log[log:]
    assert f"{pack.name}/39 (QoS" not in plot.broker.log[log:]


def test_a_kill_at_any_step_of_an_update_leaves_a_working_door(plot, front):
    """The update has a new pack, a new person, a removal and a new key. Each round dies a step later."""
    front.kill()
    saved = front.files()
    change_pack(plot.operator, large=noise(CHUNK_BYTES))
    with open_site(plot.operator.folder) as site:
        site.commit(admit(site, "Cy", "c" * 16))
        site.forget(BOB)
    plot.operator.run("rotate-key")
    offer = plot.wire.heard[f"{front.root}/offer"]
    serials = set()

    for step in itertools.count(1):
        for path in front.files():
            path.unlink()
        for path, content in saved.items():
            path.write_bytes(content)
        front.launch(DIE_AT_STEP=str(step))
        if front.survives_the_update():
            break
        # With the offer gone, it has only what the kill left.
        plot.wire.publish(f"{front.root}/offer", b"", retain=True)
        front.start()
        assert front.attempt(Visitor.ADA)["person"] == ADA, step
        assert front.receipt["fault"] is None, step
        serials.add((front.receipt["roster"] == plot.serial, front.receipt["model"] == plot.serial))
        plot.wire.publish(f"{front.root}/offer", offer, retain=True)
        front.await_current()
        front.kill()

    print(f"{step - 1} kills")
    assert serials == {(False, False), (True, False), (True, True)}


def test_a_damaged_file_on_the_doors_card_is_fetched_again(plot, front):
    front.kill()
    for path in (front.state / "release" / "files").iterdir():
        path.write_bytes(b"worn")
    front.start()
    front.await_current()
    assert front.opens_for(Visitor.ADA)


def test_a_full_disk_refuses_a_model_but_neither_a_removal_nor_a_resident(plot):
    plot.plan_broker()
    door = plot.add("front")
    plot.install_broker()
    door.state.mkdir()
    own_disk = [
        "unshare",
        "-Urm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=12m none "$0" && exec "$@"',
        door.state,
    ]
    if not shutil.which("unshare") or subprocess.run([*own_disk, "true"]).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    door.start(wrapper=own_disk)
    plot.operator.run("push")
    change_pack(plot.operator, large=noise(4 * 2**20))
    assert "MB more" in plot.operator.run("push", fails=True)

    filler = Path(f"/proc/{door.process.pid}/root") / door.state.relative_to("/") / "filler"
    with pytest.raises(OSError, match="No space left"):
        filler.write_bytes(bytes(12 * 2**20))
    assert "REMOVAL NOT CONFIRMED" in plot.operator.run("forget", "Bob", "--yes", fails=True)
    assert not door.attempt(Visitor.BOB)["granted"]
    assert door.opens_for(Visitor.ADA)

    filler.unlink()
    assert "NOT CONFIRMED" not in plot.operator.run("rollback")


def test_forged_altered_replayed_older_oversized_and_other_site_releases_are_refused(plot, front):
    topic, stranger = f"{front.root}/offer", Ed25519PrivateKey.generate()
    replayed = plot.wire.heard[topic]
    plot.operator.run("forget", "Bob", "--yes")
    forger, before = Forger(plot, front, ADA), front.receipt
    for ignored in (*forger.unacceptable_offers(), replayed):
        plot.wire.publish(topic, ignored)
    plot.operator.run("resume", "front")  # which arrives after them
    assert front.opens_for(Visitor.ADA)
    assert front.receipt == before

    for changes, fault in (
        ({"roster": {"serial": 2}}, "serial 2"),
        ({"roster": {"site": "5" * 16}}, "another site"),
        ({"roster": {"removed": ()}}, "forgets"),
        ({"roster_key": stranger}, "signed by another site"),
    ):
        plot.wire.publish(topic, forger.offer(**changes))
        front.await_receipt(offer=forger.serial, percent=None, roster=before["roster"])
        assert fault in front.receipt["fault"]
    assert front.opens_for(Visitor.ADA)

    huge = Listing.model_construct(sha256="0" * 64, size=2**40)
    for changes, fault in (
        ({"serial": 2}, "serial 2"),
        ({"site": "5" * 16}, "another site"),
        ({"pack": huge}, "size"),
    ):
        plot.wire.publish(topic, forger.offer(model=changes))
        front.await_receipt(roster=forger.serial, percent=None, model=before["model"])
        assert fault in front.receipt["fault"]

    plot.wire.publish(topic, forger.offer())
    front.await_receipt(model=forger.serial, fault=None)
    assert front.attempt(Visitor.ADA)["reason"] == "not-permitted"


def test_an_altered_chunk_is_refused_and_can_be_sent_again(plot, front):
    front.kill()
    change_pack(plot.operator, large=noise(2 * CHUNK_BYTES))
    since = len(plot.wire.messages)
    plot.operator.run("push")
    chunk = next(each for each in chunks_sent(plot, since) if each.topic.endswith("/1"))
    plot.wire.publish(chunk.topic, chunk.payload[:-1] + bytes([chunk.payload[-1] ^ 1]), retain=True)
    front.start()
    front.wait(lambda: "push --again" in (front.receipt["fault"] or ""), "the complaint")
    assert front.opens_for(Visitor.ADA)
    assert "runs release" in plot.operator.run("push", "--again")


def test_a_rotated_key_reaches_a_door_that_was_away_and_the_old_one_is_dead(plot, front, monkeypatch):
    old = read_keys(plot.operator.folder)
    front.kill()
    for _ in range(2):
        plot.operator.run("rotate-key")
    front.start()
    front.await_current()
    front.kill()
    front.start()

    forger, thief = Forger(plot, front, ADA), Ed25519PrivateKey.generate()
    handover = Handover(new_key=thief.public_key().public_bytes_raw()).sign(old.signing)
    for offer in (forger.offer(key=old.signing), forger.offer(key=thief, handovers=[handover])):
        plot.wire.publish(f"{front.root}/offer", offer)
    monkeypatch.setattr("doorward_trainer.fleet.session.UNLOCK_REPLY_WITHIN_S", 0.3)
    with connect(plot.operator.folder) as fleet:
        with pytest.raises(DoorwardError, match="stopped answering"):
            fleet.unlock(old, "front", "thief")
        fleet.resume(forger.keys, "front", "owner")
        assert json.loads(fleet.audit(forger.keys, "front", "owner", '{"first": 1}'))["entries"]
    assert front.unlocks == 0
    assert front.opens_for(Visitor.ADA)
