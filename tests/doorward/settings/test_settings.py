import re
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from doorward.cli import main
from doorward.errors import DoorwardError
from doorward.formats.signing import encode_public_key
from doorward.settings import door, locks
from doorward.settings.door import ControllerSettings, DoorSettings
from doorward.settings.file import Section

DOCS = Path(__file__).parents[3] / "docs"
HEAD = 'door = "front"\nrelease = "release"\nsite_key = "site.pub"\nstate = "state"\n'
LOCK = '[lock]\nkind = "shelly"\nprefix = "relay"\n'


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    for name in ("site.pub", "front.pub"):
        (folder / name).write_text(encode_public_key(Ed25519PrivateKey.generate().public_key()) + "\n")
    (folder / "password").write_text(" s3cret \r\n")
    return folder / "door.toml"


def read(config, text, kind=DoorSettings):
    config.write_bytes(text if isinstance(text, bytes) else text.encode())
    return kind.read(config)


def test_defaults_are_safe_and_paths_follow_the_file(config):
    broker = '[broker]\nusername = "u"\npassword_file = "password"\nca_file = "ca.pem"\n'
    settings = read(config, "\ufeff" + (HEAD + LOCK + broker).replace("\n", "\r\n"))
    assert (settings.replay, settings.scores, settings.clock.trust) == (None, "recognised", "synchronised")
    assert (settings.release, settings.broker.address[1]) == (config.parent / "release", 8883)
    assert settings.broker.password == " s3cret "
    assert "s3cret" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "door: this is required"),
        (HEAD, "add a [lock] table, or set watch_only"),
        (HEAD + "watchonly = true", "no setting `watchonly` here; did you mean `watch_only`?"),
        (HEAD + 'watch_only = "no"', "watch_only: this should be a valid boolean, not 'no'"),
        (HEAD + LOCK + "watch_only = true", "lock: there is no setting `watch_only` here; this table takes"),
        (HEAD + LOCK + "open_s = 0", "lock.open_s: this should be greater than or equal to 0.1"),
        (HEAD + LOCK + "open_s = nan", "lock.open_s: this should be a finite number"),
        (HEAD + LOCK.replace("relay", "relay/#"), "lock.prefix: give one MQTT topic"),
        (HEAD + LOCK.replace("shelly", "yale"), "`kind` should be one of 'zigbee2mqtt', 'nuki'"),
        (HEAD + "[lock]", "lock: add `kind`"),
        (HEAD + 'lock = "shelly"', "lock: this should be a table"),
        (HEAD.replace("front", "a/b") + LOCK, "door: it becomes part of a topic"),
        (HEAD.replace("site.pub", "gone") + LOCK, "site_key: cannot read"),
        (HEAD.replace("site.pub", "password") + LOCK, "site_key: password holds no public key"),
        (HEAD + LOCK + '[broker]\npassword = "x"', "a password needs a `username`"),
        (HEAD.replace("release =", "#") + LOCK, "give either the [site] table"),
        (HEAD + LOCK + '[broker]\nhost = "mqtt://hub"', "broker.host: give a name or address alone"),
        (HEAD + LOCK + "[[triggers]]\ntopic = 5", "triggers.#1.topic: this should be a valid string"),
        (HEAD + LOCK + '[camera]\n[replay]\nfolder = "x"', "replay: it replaces [camera]"),
        (HEAD + LOCK + "[throttle]\npause_after = 3", "must be more than `free_failures`"),
        (HEAD.replace('"', "\u201c"), "straight quotes"),
        (HEAD.encode("utf-16"), "Save it as UTF-8"),
        ("#" * 2**21, "over the limit"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_wrong_setting_is_named_with_its_cure(config, text, complaint):
    with pytest.raises(DoorwardError, match=f"(?s){config.name}.*{re.escape(complaint)}"):
        read(config, text)


@given(
    st.sampled_from([*DoorSettings.model_fields, "lock.kind", "broker.password_file", "clock.marker"]),
    st.sampled_from(
        ["1", "-inf", "true", "[]", "[[]]", "{}", "[{}]", '""', '"~no/x"', '"\\u0000"', "2026-01-01"]
    ),
)
def test_no_value_gives_a_traceback(config, name, value):
    others = "".join(line for line in HEAD.splitlines(keepends=True) if not line.startswith(f"{name} "))
    with suppress(DoorwardError):
        assert read(config, f"{others}{name} = {value}\n" + ("" if "lock" in name else LOCK)).door


@pytest.mark.parametrize(
    "command", ["run", "check", "lock", "lock-test", "resume", "inhibit on", "audit export"]
)
def test_each_command_names_a_missing_file(command):
    result = CliRunner().invoke(main, [*command.split(), "--config", "/no/door.toml"])
    assert (result.exit_code, "Cannot read /no/door.toml" in result.output) == (1, True)


def test_the_docs_name_every_setting_and_their_examples_load(config):
    pages = "".join((DOCS / f"{name}.md").read_text() for name in ("settings", "locks", "mqtt"))
    sections = [kind for kind in (*vars(door).values(), *vars(locks).values()) if isinstance(kind, type)]
    for section in filter(lambda kind: issubclass(kind, Section), sections):
        for name, field in section.model_fields.items():
            assert re.search(rf"[`\[.]{field.alias or name}[`\] ]", pages), name
    for example in re.findall(r"```toml\n(.*?)```", pages, re.DOTALL):
        table = tomllib.loads(example)
        if "door_keys" in table:
            read(config, example, ControllerSettings)
        else:
            read(config, ("" if "door" in table else HEAD) + example + ("" if "lock" in table else LOCK))
