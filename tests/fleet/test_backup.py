"""An older copy of a site must not undo what has happened since."""

import pytest

from doorward_trainer.site.folder import open_site
from tests.faults.scripted import Visitor
from tests.fleet.conftest import admit
from tests.trainer.site.conftest import Operator


@pytest.fixture(autouse=True)
def _passphrase(monkeypatch):
    monkeypatch.setenv("DOORWARD_BACKUP_PASSPHRASE", "correct horse")


def test_a_restored_site_first_learns_removals_rules_and_doors(plot, tmp_path):
    plot.open("front", "stolen")
    front, backup = plot.doors["front"], tmp_path / "site.backup"
    plot.operator.run("push")
    plot.operator.run("backup", backup)
    plot.doors["stolen"].kill()
    plot.operator.run("door", "retire", "stolen", "--yes")
    with open_site(plot.operator.folder) as site:
        site.commit(admit(site, "Cy", "c" * 16))
    plot.operator.run("rules", "Ada", "--until", "2099-01-01")
    plot.operator.run("forget", "Bob", "--yes")

    front.kill()
    plot.operator = restored = Operator(tmp_path / "new laptop")
    assert "--without front" in restored.run("restore", backup, fails=True)
    assert not [path for path in tmp_path.iterdir() if "laptop" in path.name or "restoring" in path.name]
    front.start()
    output = restored.run("restore", backup)

    assert "now erased: Bob." in output
    assert "enrol again: Cy." in output
    assert "retired since: stolen." in output
    assert "stolen" not in restored.run("broker", "list") + restored.run("door", "list")
    assert [(name, str(each.last_day)) for name, each in restored.members().items()] == [
        ("Ada", "2099-01-01")
    ]
    assert not list(restored.folder.rglob("b" * 16))
    assert front.receipt["model"] == plot.serial
    assert not front.attempt(Visitor.BOB)["granted"]
    assert front.opens_for(Visitor.ADA)


def test_a_site_lost_with_its_broker_is_restored_and_a_stolen_door_stays_out(plot, tmp_path):
    plot.open("front", "stolen")
    backup, server = tmp_path / "site.backup", tmp_path / "server"
    plot.operator.run("push")
    plot.operator.run("backup", backup)
    installed = {path.name: path.read_bytes() for path in (plot.operator.folder / "broker/server").iterdir()}
    plot.doors["stolen"].kill()
    plot.operator.run("door", "retire", "stolen", "--yes")
    plot.operator.run("forget", "Bob", "--yes")
    plot.wire.publish(next(topic for topic in plot.wire.heard if "inventory" in topic), b"", retain=True)
    plot.wire.sync()
    plot.doors["front"].kill()
    plot.broker.stop()

    plot.operator = restored = Operator(tmp_path / "new laptop")
    assert "--broker-files" in restored.refused("restore", backup)
    restored.run("restore", backup, "--broker-files", server)
    assert {path.name: path.read_bytes() for path in server.iterdir()} == installed
    assert not any(path.stat().st_mode & 0o077 for path in (server, *server.iterdir()))
    assert not restored.folder.exists()
    assert "exists" in restored.refused("restore", backup, "--broker-files", server)

    plot.broker.start()
    plot.tap()
    plot.doors["front"].start()
    assert "now erased: Bob." in restored.run("restore", backup, "--without", "stolen")
    assert "stolen" not in restored.run("broker", "list") + restored.run("door", "list")
    assert b'"contents": null' in plot.retained()["doorward/v1/stolen/offer"]
    assert plot.doors["front"].opens_for(Visitor.ADA)


@pytest.mark.parametrize("broker_remembers", [True, False])
def test_a_stale_copy_of_the_folder_is_stopped_until_it_has_caught_up(
    plot, front, tmp_path, broker_remembers
):
    stale = plot.operator.copy(tmp_path / "copy")
    plot.operator.run("forget", "Bob", "--yes")
    if not broker_remembers:
        plot.wire.publish(next(topic for topic in plot.wire.heard if "inventory" in topic), b"", retain=True)

    for _ in range(2):  # with the door's serial, and then with a higher one
        assert "doorward restore" in stale.run("push", fails=True)
    assert not front.attempt(Visitor.BOB)["granted"]

    assert "now erased: Bob." in stale.run("restore")
    assert list(stale.members()) == ["Ada"]


def test_a_backup_hides_its_content_and_any_damage_is_noticed(operator, tmp_path, monkeypatch):
    backup, target = tmp_path / "site.backup", Operator(tmp_path / "restored")
    operator.run("backup", backup)
    whole = backup.read_bytes()
    assert b'"Ada"' not in whole
    assert b"site.json" not in whole
    for damaged in (whole[:-50], whole[:-5000] + b"x" + whole[-5000:]):
        backup.write_bytes(damaged)
        assert "damaged or cut short" in target.refused("restore", backup)
    backup.write_bytes(whole)
    assert "is a site already" in operator.refused("restore", backup)
    assert "is not a backup" in operator.refused(
        "backup", operator.copy(tmp_path / "other").folder / "site.json"
    )
    assert "inside the site" in operator.refused("backup", operator.folder / "site.backup")

    assert "No door could be asked" in target.run("restore", backup)
    assert target.members() == operator.members()
    assert not any(path.stat().st_mode & 0o077 for path in (target.folder, *target.folder.rglob("*")))
    monkeypatch.setenv("DOORWARD_BACKUP_PASSPHRASE", "wrong horse")
    assert "does not open" in Operator(tmp_path / "again").refused("restore", backup)
