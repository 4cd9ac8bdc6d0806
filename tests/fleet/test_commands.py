"""Remote unlock, clearing a pause, and enrolment that goes wrong."""

import time

from doorward.formats.protocol import Command
from doorward.link import commands
from doorward_trainer.fleet.session import connect
from doorward_trainer.site.folder import open_site, read_keys
from doorward_trainer.site.state import SiteState
from tests.faults.scripted import Visitor, visit
from tests.faults.test_broker_faults import junk


def test_an_unlock_works_during_a_pause_but_not_while_inhibited(plot):
    plot.open("front", throttle={"free_failures": 1, "pause_after": 2})
    door = plot.doors["front"]
    plot.operator.run("push")
    assert [door.attempt(Visitor.STRANGER)["reason"] for _ in range(3)] == ["no-match", "no-match", "paused"]

    plot.operator.run("unlock", "front")
    assert door.unlocks == 1
    plot.operator.run("resume", "front")
    assert door.opens_for(Visitor.ADA)

    plot.wire.publish(f"{door.root}/inhibit/set", b"ON")
    door.wait(lambda: b"inhibited" in plot.wire.heard[f"{door.root}/state"], "the switch")
    assert "inhibited" in plot.operator.refused("unlock", "front")
    assert door.unlocks == 2
    assert [",inhibited," in line for line in door.audit("remote-unlock")] == [False, True]
    door.kill()
    assert "offline, and did nothing" in plot.operator.refused("unlock", "front")


def test_an_attempt_in_progress_holds_up_neither_an_unlock_nor_a_removal(plot):
    plot.open("front", replay={"folder": "visits"}, pace=4)
    door = plot.doors["front"]
    plot.operator.run("push")
    door.visitor = lambda _: visit(Visitor.BOB, seconds=5)
    plot.wire.publish(f"{door.root}/trigger", b"")
    door.wait(lambda: door.sent("prompt"), "the prompt")

    with connect(plot.operator.folder) as fleet, open_site(plot.operator.folder) as site:
        site.forget(site.state.find("Bob"))
        fleet.publish(site)
        door.await_receipt(roster=plot.serial, erased=plot.serial)
        fleet.unlock(site.keys, "front", "me")
    decision = door.wait(lambda: door.sent("decision"), "the decision")[0]
    assert b"not-enrolled" in decision
    assert door.unlocks == 1
    topics = [message.topic for message in plot.wire.messages]
    assert topics.index("locks/front/set") < topics.index(f"{door.root}/decision")


def test_altered_late_oversized_and_earlier_runs_commands_are_refused(plot, front):
    key, door_id = (
        read_keys(plot.operator.folder).signing,
        SiteState.read(plot.operator.folder).doors["front"].id,
    )

    def unlock(**changes):
        since, request = len(plot.wire.messages), "0" * 16
        plot.wire.publish(f"{front.root}/challenge", request)
        nonce = front.wait(lambda: front.sent("nonce", since), "a nonce")[0][16:].decode()
        fields = {"door": door_id, "request": request, "nonce": nonce, "reply_key": bytes(range(32))}
        return Command(**fields | {"by": "me", "action": "unlock"} | changes).sign(key)

    def opens(*payloads):
        for payload in payloads:
            plot.wire.publish(f"{front.root}/command", payload)
        plot.operator.run("resume", "front")
        plot.wire.sync()
        return front.unlocks

    late = unlock()
    time.sleep(commands.NONCE_LIFE_S)
    assert not opens(late)
    altered = unlock(action="resume").replace(b"resume", b"unlock")
    assert not opens(altered, unlock(door="d" * 16), unlock(nonce="1." + "0" * 64), unlock() + b" " * 2**20)

    before_restart = unlock()
    front.kill()
    front.start()
    assert not opens(before_restart)
    assert opens(*[unlock()] * 3) == 1


def test_junk_on_the_sites_topics_changes_nothing(plot, front):
    before = front.receipt, front.files()
    for name in ("offer", "challenge", "command"):
        for payload in (*junk(), b"\0" * 2**17):
            plot.wire.publish(f"{front.root}/{name}", payload)
    with connect(plot.operator.folder) as fleet:
        assert fleet.roster(read_keys(plot.operator.folder), "front", "me")
    assert (front.receipt, front.files()) == before
    assert "ERROR" not in front.log
    assert front.log.count("Ignored") < 5
    assert front.opens_for(Visitor.ADA)


def test_a_take_that_fails_never_leaves_the_door(plot, front):
    front.expect(Visitor.SILENT)
    output = plot.operator.refused("enrol", "Cy", "--door", "front", "--consent")
    assert output.count("no speech was heard") == 4
    assert "front: Nothing was enrolled" in output
    assert max(map(len, front.sent("reply"))) < 1000
    assert front.opens_for(Visitor.ADA)
