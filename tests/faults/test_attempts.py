"""The daemon's ordinary day."""

import csv
import io
import signal
from datetime import datetime

from doorward.formats.roster import Member
from tests.faults.rig import COMMAND, LENIENT, ROOT
from tests.faults.scripted import ADA, BOB, Visitor


def test_the_lock_opens_once_for_a_resident_and_for_nobody_else(door):
    door.start(throttle=LENIENT)
    refusals = {
        Visitor.STRANGER: "no-match",
        Visitor.REPLAY_OF_ADA: "wrong-digits",
        Visitor.SILENT: "no-speech",
        Visitor.CRASHES_THE_SCORER: "internal-error",
    }
    for visitor, reason in refusals.items():
        decision = door.attempt(visitor)
        assert (decision["granted"], decision["reason"]) == (False, reason)
        assert (decision["person"], decision["scores"]) == (None, None)

    decision = door.admit(Visitor.ADA)

    assert (decision["person"], decision["scores"]) == (ADA, {"egm": -1e-9, "fused": -1e-9})
    assert decision["log_ratios"] == {"egm": None}  # NaN is not JSON
    assert door.unlocks == 1
    assert door.client.payloads(f"{ROOT}/display")[-1] == b"Welcome."
    records = [record for record in door.audit() if record.get("attempt") == decision["attempt"]]
    assert [record.get("reason") or record.get("outcome") for record in records] == [
        None,
        "granted",
        "sent",
        "confirmed",
    ]
    assert ["scores" in record for record in door.audit("decision")] == [False] * 4 + [True]
    assert not list((door.folder / "visits").iterdir())


def test_a_claim_is_held_against_that_person_alone(door):
    door.release({ADA: Member(name="Ada", codes=("90210",), pace=2), BOB: Member(name="Bob")})
    keypad = {"topic": "porch/keypad", "field": "action", "equals": "enter", "claim_field": "card.number"}
    door.start(triggers=[keypad], scores="all")

    refused = door.attempt(Visitor.BOB, {"claim": ADA})
    assert (refused["reason"], refused["scores"]["egm"]) == ("no-match", -0.5)
    assert door.attempt(Visitor.BOB, {"claim": "no such card"})["reason"] == "not-enrolled"

    door.client.publish("porch/keypad", {"action": "battery", "card": {"number": 1}})
    door.client.publish("porch/keypad", {"action": "enter", "card": {"number": 90210}})
    prompt = door.next("prompt")
    door.answer(prompt, Visitor.ADA)
    assert (door.next("decision")["person"], prompt["answer_within_s"]) == (ADA, 20)
    assert b"no such card" not in (door.folder / "state" / "door.db").read_bytes()


def test_a_slow_speaker_gets_more_time_on_the_retry(door):
    door.release({ADA: Member(name="Ada", pace=3)})
    door.start()
    door.attempt(Visitor.REPLAY_OF_ADA)
    assert door.prompt()["answer_within_s"] == 30


def test_watch_only_decides_and_logs_but_never_opens(door):
    door.start(watch_only=True)
    decision = door.attempt(Visitor.ADA)
    assert door.lock_outcomes(decision, 1) == ["watch-only"]
    assert door.audit("decision")[0]["reason"] == "granted"
    assert door.client.payloads(COMMAND) == []


def test_a_broken_speaker_raises_an_alarm_and_the_display_carries_on(door):
    door.environment["GPIOZERO_PIN_FACTORY"] = "mock"
    door.start(
        speaker={"voice": "no such"}, gpio={"button": 17, "light": 27}, messages={"welcome": "Gr\u00fcezi"}
    )
    prompt = door.prompt()
    door.answer(prompt, Visitor.ADA)
    shown = [door.client.next(f"{ROOT}/display").decode() for _ in range(2)]
    assert shown == [" ".join(prompt["digits"]), "Gr\u00fcezi"]
    door.wait_for_alarm("speaker-fault")


def test_a_trigger_is_held_while_the_door_is_slowed(door):
    door.start(throttle={"free_failures": 1})
    door.attempt(Visitor.STRANGER)
    door.attempt(Visitor.SILENT)
    door.admit(Visitor.ADA)
    refused, prompted = (
        datetime.fromisoformat(door.audit(e)[i]["time"]) for e, i in (("decision", 1), ("prompt", 2))
    )
    assert (prompted - refused).total_seconds() > 3


def test_a_pause_survives_a_kill_and_only_the_local_command_ends_it(door):
    door.start(throttle={"free_failures": 1, "pause_after": 2})
    door.attempt(Visitor.STRANGER)
    door.attempt(Visitor.STRANGER)
    assert 200 < door.wait_for_state("paused")["wait_s"] <= 300
    door.kill()
    door.start()

    for topic in ("resume", "pause/set", "state", "inhibit/set"):
        door.client.publish(f"{ROOT}/{topic}", "OFF" if "set" in topic else {"state": "paused", "alarms": []})
    door.client.publish(f"{ROOT}/trigger")
    assert door.next("decision")["reason"] == "paused"

    assert door.command("resume").exit_code == 0
    door.wait_for_state("ready")
    door.admit(Visitor.ADA)
    assert door.audit("resume")[0]["by"].startswith("local:")


def test_killing_the_door_does_not_buy_free_prompts(door):
    door.configure(throttle={"free_failures": 1, "pause_after": 2})
    for _ in range(4):
        door.start()
        door.prompt()
        door.kill()
    door.start()
    door.wait_for_state("paused")


def test_inhibit_stops_an_attempt_in_progress_and_survives_a_restart(door):
    door.start()
    prompt = door.prompt()
    assert door.command("inhibit", "on").exit_code == 0
    door.answer(prompt, Visitor.ADA)
    assert door.next("decision")["reason"] == "inhibited"

    door.kill()
    door.client.publish(f"{ROOT}/inhibit/set", "OFF", retain=True)
    door.client.sync()
    door.start()
    door.client.publish(f"{ROOT}/trigger")
    assert door.next("decision")["reason"] == "inhibited"
    assert door.unlocks == 0

    door.client.publish(f"{ROOT}/inhibit/set", "OFF")
    door.wait_for_state("ready")
    door.admit(Visitor.ADA)
    door.client.publish(f"{ROOT}/inhibit/set", "ON")
    door.wait_for_state("inhibited")
    assert [record["inhibited"] for record in door.audit("inhibit")] == [True, False, True]


def test_a_removed_person_stays_out_through_a_broken_model_a_rollback_and_a_restart(door):
    door.start(throttle=LENIENT)
    release = door.folder / "release"
    old = {path: path.read_bytes() for path in release.rglob("*") if path.is_file()}
    door.admit(Visitor.BOB)

    door.process.send_signal(signal.SIGSTOP)
    door.release({ADA: Member(name="Ada")}, removed=(BOB,))
    (release / "model.signed").write_bytes(b"cut short")
    door.process.send_signal(signal.SIGCONT)
    door.wait_for_state(lambda state: (state["roster"], state["model"]) == (2, 1))
    door.wait_for_alarm("release-refused")
    decision = door.attempt(Visitor.BOB)
    assert (decision["reason"], decision["person"]) == ("not-enrolled", None)

    door.kill()
    for path, content in old.items():
        path.write_bytes(content)
    door.start()
    assert door.attempt(Visitor.BOB)["reason"] == "not-enrolled"
    door.admit(Visitor.ADA)

    door.release({ADA: Member(name="Ada", suspended=True)}, removed=(BOB,))
    door.wait_for_state(lambda state: state["model"] == 3 and "release-refused" not in state["alarms"])
    assert door.attempt(Visitor.ADA)["reason"] == "not-permitted"
    assert door.unlocks == 2


def test_the_audit_log_exports_and_verifies_against_the_published_head(door):
    door.start()
    door.admit(Visitor.ADA)
    head = door.folder / "head"
    head.write_bytes(door.client.payloads(f"{ROOT}/audit/head")[-1] + b"\n")

    assert "5 records is intact" in door.command("audit", "verify", "--head", str(head)).output
    rows = list(csv.DictReader(io.StringIO(door.command("audit", "export").output)))
    assert [row["event"] for row in rows] == ["start", "prompt", "decision", "lock", "lock"]
    assert (rows[2]["reason"], rows[2]["person"]) == ("granted", ADA)


def test_a_second_daemon_is_refused_and_the_first_stops_cleanly(door):
    door.start()
    first = door.process
    door.launch()
    assert door.process.wait() == 1
    assert "already running" in door.log

    door.process = first
    door.prompt()
    first.terminate()
    assert first.wait() == 0
    assert [door.client.next(f"{ROOT}/status") for _ in range(2)] == [b"online", b"offline"]
    assert "Traceback" not in door.log
    assert door.unlocks == 0
