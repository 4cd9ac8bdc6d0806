"""Adding, pairing, retiring and replacing doors."""

import subprocess
from contextlib import closing

import pytest

from doorward.formats.encryption import Parcel
from doorward.formats.protocol import DoorKeys, Pairing
from doorward.formats.release import load_model
from doorward.settings.door import DoorSettings
from doorward_trainer.fleet.doors import door_file
from doorward_trainer.site.folder import read_keys
from tests.broker_fixtures import Mosquitto, wait_until
from tests.faults.rig import toml
from tests.faults.scripted import Visitor
from tests.fleet.building import BENCH


def test_only_the_holder_of_the_door_file_pairs_and_only_once(plot):
    plot.plan_broker()
    real = plot.add("front")
    plot.install_broker()
    guess = Pairing.of(DoorKeys(signing=bytes(32), encryption=bytes(32)), "a guess")
    plot.wire.publish(f"{real.root}/pairing", guess.model_dump_json(), retain=True)
    assert "not paired" in plot.operator.run("push")

    real.start()
    fingerprint = plot.operator.run("push").partition("fingerprint: ")[2][:16]
    assert f"fingerprint is {fingerprint}." in real.log

    real.kill()
    copy = plot.install_door("front", real.config)
    copy.start()
    assert "Another device answers" in plot.operator.run("push", fails=True)
    assert copy.attempt(Visitor.ADA)["reason"] == "no-release"


def test_a_retired_door_erases_itself_reads_nothing_later_and_is_replaced(plot, front):
    known = read_keys(plot.operator.folder).release
    plot.operator.run("door", "retire", "front", "--yes")
    front.await_receipt(roster=0, model=0)
    assert not list((front.state / "release").iterdir())
    front.kill()
    front.start()
    assert front.attempt(Visitor.ADA)["reason"] == "no-release"

    new = plot.add("front")
    plot.install_broker()
    front.wait(lambda: "refused us" in front.log, "the broker to shut it out")
    new.start()
    assert "Paired front" in plot.operator.run("push")
    assert new.opens_for(Visitor.ADA)

    keys = read_keys(plot.operator.folder)
    listings = load_model(plot.operator.folder / "release", keys.public_keys).templates.values()
    held = "".join(plot.retained())
    assert [Parcel(keys.release, each).name in held for each in listings] == [True, True]
    assert [Parcel(known, each).name in held for each in listings] == [False, False]


def test_the_printed_rights_are_enough_at_a_broker_of_the_users_own(plot, mosquitto_program, tmp_path):
    own, operator = tmp_path / "own", plot.operator
    own.mkdir()
    for name in ("passwords", "acl"):
        (own / name).touch(0o600)
    for user in ("laptop", "pi"):
        subprocess.run(["mosquitto_passwd", "-b", own / "passwords", user, f'{user}\'s "secret"'], check=True)
        (own / user).write_text(f'{user}\'s "secret"\r\n')
    (own / "front.toml").write_text(toml(BENCH | {"watch_only": True}))
    options = f"password_file {own}/passwords\nacl_file {own}/acl"
    with closing(Mosquitto(mosquitto_program, own, options)) as broker:
        login = ("--username", "laptop", "--password-file", own / "laptop")
        printed = operator.run("broker", "use", "--host", "127.0.0.1", "--port", broker.port, *login)
        assert "account of its own" in operator.refused("door", "add", "front", *login)
        login = ("--username", "pi", "--password-file", own / "pi")
        printed += operator.run("door", "add", "front", "--settings", own / "front.toml", *login)
        (own / "acl").write_text(
            "".join(line for line in printed.splitlines(True) if line.startswith(("user", "topic")))
        )
        broker.kill()
        broker.start()

        plot.install_door("front", door_file(operator.folder, "front")).launch()
        wait_until(lambda: "ready to pair" in operator.run("door", "list"), "the door")
        assert "runs release" in operator.run("push")
        assert "only watches" in operator.refused("unlock", "front")


def test_people_can_be_managed_before_the_broker_is_installed(plot):
    plot.plan_broker()
    plot.add("front")
    assert "No door is paired yet" in plot.operator.run("rules", "Ada", "--suspend")
    assert "Cannot reach the broker" in plot.operator.run("push", fails=True)


def test_adding_again_follows_the_edited_file_and_keeps_its_secrets(operator):
    operator.run("broker", "init", "--host", "hub.example")
    operator.run("door", "add", "Tür")
    path = door_file(operator.folder, "Tür")
    before = DoorSettings.read(path)
    assert (before.watch_only, path.stat().st_mode & 0o077) == (True, 0)
    path.write_text(edited := path.read_text() + '[lock]\nkind = "shelly"\nprefix = "strike"\n')

    output = operator.run("door", "add", "Tu\u0308r")

    assert "strike/rpc" in output
    assert before.broker.password not in output
    assert path.read_text() == edited
    assert "strike/rpc" in (operator.folder / "broker/server/acl").read_text()


@pytest.mark.parametrize(
    ("name", "settings", "cure"),
    [
        ("a/b", "watch_only = true", "without /, + or #"),
        ("two\nlines", "watch_only = true", "without /, + or #"),
        ("front", "[broker]\nport = 1", "Take it out"),
        ("front", "watchonly = true", "did you mean `watch_only`"),
        ("front", "pace = 2", "add a [lock] table"),
        ("front", "[lock", "not valid TOML"),
    ],
)
def test_a_mistake_in_adding_a_door_is_named_and_changes_nothing(operator, tmp_path, name, settings, cure):
    assert "doorward broker init" in operator.refused("door", "add", "front")
    operator.run("broker", "init", "--host", "hub.example")
    (tmp_path / "front.toml").write_text(settings)
    assert cure in operator.refused("door", "add", name, "--settings", tmp_path / "front.toml")
