import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorward.settings.door import DoorSettings
from doorward_trainer.broker.accounts import username
from tests.trainer.site.conftest import office, tracking_networks  # noqa: F401

DOOR = 'door = "front"\nrelease = "release"\nsite_key = "site.pub"\nstate = "door-state"\n'
SHELLY = '[lock]\nkind = "shelly"\nprefix = "strike"\n'


@pytest.fixture
def site(office, monkeypatch):  # noqa: F811
    monkeypatch.chdir(office.folder)
    (office.folder / "door.toml").write_text(DOOR + SHELLY)
    office.run("broker", "init", "--host", "hub.example")
    office.run("broker", "add", "door", "front", "--settings", "door.toml")
    return office


def broker_files(site):
    files = {
        path: content for path, content in site.files().items() if site.folder / "broker" in path.parents
    }
    return {str(path.relative_to(site.folder / "broker")): content for path, content in files.items()}


def test_running_again_changes_nothing(site):
    records = {site.folder / "console" / "audit.db": None}
    before = site.files() | records
    site.run("broker", "init")
    site.run("broker", "init", "--host", "hub.example")
    site.run("broker", "add", "door", "front", "--settings", "door.toml")
    assert site.files() | records == before


def test_a_new_host_changes_only_the_servers_certificate(site):
    before = broker_files(site)
    site.run("broker", "init", "--host", "hub.example", "--host", "192.0.2.5")
    changed = {name for name, content in broker_files(site).items() if content != before[name]}
    assert changed == {"broker.json", "server/server.crt", "server/server.key"}


def test_the_printed_table_and_the_accounts_files_make_a_door_log_in(site):
    output = site.run("broker", "add", "door", "front", "--settings", "door.toml")
    shutil.copytree("broker/accounts/door-front", site.folder, dirs_exist_ok=True)
    (site.folder / "door.toml").write_text(DOOR + SHELLY + re.search(r"\[broker\].*?\n\n", output, re.S)[0])

    broker = DoorSettings.read(site.folder / "door.toml").broker

    assert (broker.address, broker.username) == (("hub.example", 8883), "door-front")
    assert len(broker.password) == 30
    assert broker.password not in output + site.run("broker", "list")
    assert broker.password.encode() not in broker_files(site)["server/passwords"]


def test_a_changed_lock_moves_the_rights_and_keeps_the_password(site):
    password = broker_files(site)["accounts/door-front/door-front.password"]
    (site.folder / "door.toml").write_text(DOOR + SHELLY.replace("strike", "maglock"))
    site.run("broker", "add", "door", "front", "--settings", "door.toml")
    files = broker_files(site)
    assert b"maglock/rpc" in files["server/acl"]
    assert b"strike" not in files["server/acl"]
    assert files["accounts/door-front/door-front.password"] == password


@pytest.mark.parametrize("options", [["--plain", "--new-password"], []], ids=["asked for", "moving to TLS"])
def test_a_password_is_replaced(site, options):
    add = ("broker", "add", "lock", "strike", "--settings", "door.toml")
    site.run(*add, "--plain")
    old = broker_files(site)["accounts/lock-strike/lock-strike.password"]
    site.run(*add, *options)
    assert broker_files(site)["accounts/lock-strike/lock-strike.password"] != old


def test_removal_leaves_no_trace_and_every_file_is_private(site):
    before = broker_files(site)
    site.run("broker", "add", "lock", "strike", "--settings", "door.toml", "--plain")
    assert not any(path.stat().st_mode & 0o077 for path in (site.folder / "broker").rglob("*"))
    site.run("broker", "remove", "lock-strike")
    assert broker_files(site) == before


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ("init --host http://hub", "hub.local"),
        ("init --port 1883", "--plain-port"),
        ("init --address hub", "address"),
        ("add door back --settings door.toml", "whose `door` is 'back'"),
        ("add door front --settings missing.toml", "missing.toml"),
        ("add door front --settings door.toml --plain", "--plain is for locks"),
        ("add lock strike", "needs --settings"),
        ("add dashboard wall --settings door.toml", "--door"),
        ("add dashboard wall --door +", "without /, + or #"),
        ("add dashboard a\nb", "without /, + or #"),
        ("add dashboard wall --topic bell", "for a trigger"),
        ("add trigger bell --topic #", "without + or #"),
        ("add trigger bell --topic bell\xa0", "one MQTT topic"),
        ("add trigger bell --topic doorward/v1/front/inhibit/set", "Doorward's own topics"),
        ("add trigger bell --topic strike/rpc", "could open a lock"),
        ("remove front", "doorward broker list"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(site, arguments, cure):
    assert cure in site.refused("broker", *arguments.split(" "))


@pytest.mark.parametrize(
    ("lock", "cure"),
    [
        ('kind = "zigbee2mqtt"\nname = "x"\nbase_topic = "doorward"', "Doorward's own topics"),
        ('kind = "custom"\npayload = "1"\ncommand_topic = "open "', "take the space off"),
        ('kind = "custom"\npayload = "1"\ncommand_topic = "a"\nstate_topic = "strike/rpc"', "could open"),
    ],
)
def test_a_lock_cannot_get_rights_beyond_its_own(site, lock, cure):
    (site.folder / "other.toml").write_text(f"{DOOR}[lock]\n{lock}")
    assert cure in site.refused("broker", "add", "lock", "other", "--settings", "other.toml")


def test_accounts_need_a_broker_and_a_broker_needs_a_host(office):  # noqa: F811
    assert "doorward broker init" in office.refused("broker", "add", "operator", "me")
    assert "--host" in office.refused("broker", "init")


@given(st.lists(st.text(max_size=100) | st.text("aA-. ", max_size=4), min_size=2, unique=True))
def test_usernames_are_safe_and_distinct(names):
    usernames = {username("door", name) for name in names}
    assert len(usernames) == len(names)
    assert all(re.fullmatch(r"door-[a-z0-9_.-]{0,100}", each) for each in usernames)
