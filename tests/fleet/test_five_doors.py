"""Five unaltered daemons with the real experts. The tests share one building, and the last erases Bo."""

import base64
import json
import signal
import time
import zlib
from contextlib import closing, suppress

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.formats.pack import Pack
from doorward.formats.protocol import Command
from doorward.formats.roster import Member
from doorward_trainer.broker.accounts import Account
from doorward_trainer.broker.plan import Plan
from doorward_trainer.demo.cast import ADA, BO
from doorward_trainer.demo.show import enrolment_clips
from doorward_trainer.fleet.session import connect
from doorward_trainer.site.enrolment import enrol
from doorward_trainer.site.folder import open_site
from doorward_trainer.site.state import SiteState
from tests.fleet.building import REAL, Building
from tests.fleet.forger import Forger
from tests.trainer.site.conftest import Operator

DOORS = ("front", "back", "store", "yard", "Hoftür \"=<b>'")


@pytest.fixture(scope="module")
def building(mosquitto_program, tracking_networks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("building")
    operator = Operator(folder / "site")
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(Building(operator, mosquitto_program, folder, REAL)) as building,
    ):
        patch.setenv("DOORWARD_MODELS", str(tracking_networks))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        operator.run("init", "--no-embedding")
        with open_site(operator.folder) as site:
            enrol(site, Member(name="Bo"), enrolment_clips(BO))
        building.open(*DOORS)
        assert operator.run("push").count("Paired") == len(DOORS)
        building.doors["front"].expect(ADA)
        building.enrolment = operator.run("enrol", "Ada", "--door", "front", "--consent")
        yield building


def admits(door, person):
    """As a resident would, they try again after a refusal."""
    return any(door.opens_for(person) for _ in range(3))


def biometric_files(building, name):
    """A person's templates and recordings, in the clear."""
    with open_site(building.operator.folder) as site:
        person = site.state.people[key := site.state.find(name)]
        names = (person.template, person.previous_template, *(clip.file for clip in person.clips))
        return [site.vault.read(key, name) for name in names if name]


def traces(files, places, common=b""):
    """The places that hold a stretch of any of the files: as it is, in base64, or deflated.

    Stretches that are also in `common`, such as headers, are nobody's own.
    """
    samples = [file[len(file) * n // 16 :][:48] for file in files for n in range(1, 16)]
    samples = [sample for sample in samples if sample not in common]
    spellings = [
        encode(sample[shift:][:45])
        for sample in samples
        for shift in range(3)
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
    ]

    def holds(content):
        for start in (0, 12):
            with suppress(zlib.error):
                content += zlib.decompress(content[start:])
        return any(sample in content for sample in (*samples, *spellings))

    return [place for place, content in places if holds(content)]


def test_someone_enrolled_at_one_door_enters_at_another(building):
    assert building.enrolment.count("runs release") == len(DOORS)
    assert "Take 6 of 6. Say:" in building.enrolment
    assert building.doors["front"].audit("enrol")
    assert admits(building.doors[DOORS[-1]], ADA)
    assert [door.unlocks for door in building.doors.values()] == [0, 0, 0, 0, 1]
    assert not traces(biometric_files(building, "Ada")[-6:], building.doors["front"].files().items())


def test_a_recording_of_all_traffic_holds_no_template_picture_sound_or_name(building):
    secrets = biometric_files(building, "Ada") + biometric_files(building, "Bo")
    traffic = [(message.topic, message.payload) for message in building.wire.messages]
    assert sum(len(payload) for _, payload in traffic) > sum(map(len, biometric_files(building, "Ada")))
    assert traces(secrets, [("a control", b"x" + base64.b64encode(secrets[1]))])
    assert traces(secrets, traffic) == []
    assert not [topic for topic, payload in traffic if b'"Ada"' in payload or b"matroska" in payload]
    assert "Denied PUBLISH" not in building.broker.log


def test_a_remote_unlock_works_once_and_at_its_own_door_alone(building):
    yard, store, wire = building.doors["yard"], building.doors["store"], building.wire
    before = yard.unlocks, store.unlocks
    assert "confirmed that it opened" in building.operator.run("unlock", "yard")
    wire.sync()
    command = yard.sent("command")[-1]
    for door in (yard, store):
        wire.publish(f"{door.root}/command", command)
        # Each answers in order, so by then it has dealt with the replay.
        building.operator.run("resume", door.name)
    wire.sync()
    assert (yard.unlocks, store.unlocks) == (before[0] + 1, before[1])
    assert ["site:" in line for line in yard.audit("remote-unlock")] == [True]


def test_a_dashboard_can_neither_unlock_enrol_nor_clear_a_pause(building):
    building.operator.run("broker", "add", "dashboard", "hall")
    building.install_broker()
    account = Plan.read(building.operator.folder / "broker").account(
        Account(role="dashboard", name="hall").username
    )
    dashboard, door, wire = building.broker.login(account), building.doors["store"], building.wire
    door.wait(lambda: f"{door.root}/state" in dashboard.heard, "the news")
    topics = [f"{door.root}/{name}" for name in ("challenge", "command", "offer", "trigger", "inhibit/set")]
    assert not any(dashboard.publish(topic) for topic in (*topics, "locks/store/set"))

    # Nor could it if the broker let it write everywhere, for it lacks the site's key.
    since, door_id = len(wire.messages), SiteState.read(building.operator.folder).doors["store"].id
    for number, action in enumerate(("unlock", "enrol", "resume")):
        request = f"{number:016x}"
        wire.publish(f"{door.root}/challenge", request)
        nonce = door.wait(lambda n=number: door.sent("nonce", since)[n:], "a nonce")[0][16:].decode()
        command = Command(
            door=door_id, request=request, nonce=nonce, reply_key=b"k" * 32, by="hall", action=action
        )
        wire.publish(f"{door.root}/command", command.sign(Ed25519PrivateKey.generate()))
    building.operator.run("resume", "store")
    wire.sync()
    assert len(door.sent("reply", since)) == 1
    assert not [message for message in wire.messages[since:] if message.topic.endswith(("/set", "/prompt"))]


def test_a_new_pack_is_tried_at_one_door_and_rolled_back(building, tmp_path):
    def packs():
        return [door["pack"] for door in json.loads(building.operator.run("door", "list", "--json"))]

    shipped, old = Pack.shipped(), packs()
    (tmp_path / "new.pack").write_bytes(
        Pack("default", {**shipped.parts, "note": {"n": np.ones(1)}}).encode()
    )
    building.operator.run("rebuild", "--pack", tmp_path / "new.pack")
    assert building.operator.run("push", "--door", "back").count("previous pack") == len(DOORS) - 1
    assert sum(new != was for new, was in zip(packs(), old, strict=True)) == 1
    assert admits(building.doors["back"], ADA)

    building.operator.run("rules", "Ada", "--pace", "1.5")  # which moves no door to another pack
    assert len(set(packs())) == 2
    building.operator.run("rollback")
    assert packs() == old
    assert admits(building.doors["back"], ADA)


def test_every_door_ignores_forged_altered_older_oversized_and_other_site_releases(building):
    doors, wire, ada = building.doors.values(), building.wire, building.id_of("Ada")
    older = {door: wire.heard[f"{door.root}/offer"] for door in doors}
    building.operator.run("push")
    for door in doors:
        door.await_current()
        before = door.receipt
        for offer in (*Forger(building, door, ada).unacceptable_offers(), older[door]):
            wire.publish(f"{door.root}/offer", offer)
        building.operator.run("resume", door.name)  # which arrives after them
        assert admits(door, ADA)
        assert door.receipt == before


def test_every_door_recovers_from_a_kill_at_another_moment_of_an_update(building, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, 2**21, np.uint8)
    pack = Pack("default", {**Pack.shipped().parts, "note": {"noise": noise}})
    (tmp_path / "new.pack").write_bytes(pack.encode())
    building.operator.run("rebuild", "--pack", tmp_path / "new.pack")
    with open_site(building.operator.folder) as site, connect(site.folder) as fleet:
        site.commit(site.state.with_doors_on(site.state.doors, previous=False))
        fleet.publish(site)
    for door in building.doors.values():
        door.kill()
        time.sleep(0.3)
    for door in building.doors.values():
        door.start()
        door.await_current()
        assert admits(door, ADA)


def test_removal_holds_within_two_seconds_or_on_reconnecting_and_leaves_nothing(building):
    *online, away = building.doors.values()
    bo, files = building.id_of("Bo"), biometric_files(building, "Bo")
    assert admits(online[0], BO)
    common = biometric_files(building, "Ada")[0]
    assert all(traces(files, door.files().items(), common) for door in building.doors.values())
    retained = building.retained()
    away.process.send_signal(signal.SIGTERM)
    away.process.wait()
    since = len(building.wire.messages)

    start_s = time.monotonic()
    output = building.operator.run("forget", "Bo", "--yes")

    assert (output.count("erasure confirmed"), output.count("REMOVAL NOT CONFIRMED")) == (4, 1)
    building.wire.sync()
    applied = f'"roster": {building.serial},'.encode()
    receipts = [each for each in building.wire.messages[since:] if each.topic.endswith("/receipt")]
    delays_s = [
        min(
            each.timestamp
            for each in receipts
            if each.topic.startswith(door.root) and applied in each.payload
        )
        - start_s
        for door in online
    ]
    print(f"Removal took {max(delays_s):.2f} s")
    assert max(delays_s) < 2
    assert not online[1].attempt(BO)["granted"]

    away.start()  # No command is running: the laptop is off.
    away.await_current()
    assert not away.attempt(BO)["granted"]
    assert "NOT CONFIRMED" not in building.operator.run("door", "list")

    everywhere = building.operator.files()
    for door in building.doors.values():
        everywhere |= door.files()
    assert traces(files, everywhere.items(), common) == []
    assert not [path for path, content in everywhere.items() if b'"Bo"' in content or bo in str(path)]
    chunks = [{topic for topic in each if "/files/" in topic} for each in (retained, building.retained())]
    assert len(chunks[1]) < len(chunks[0])
    assert any(bo in line for line in online[0].audit("decision"))  # whose chain still verifies
