"""The parts of install.sh that need no root. docs/install.md says how the whole was run."""

import grp
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from doorward_trainer.broker.mosquitto import INSTALLED_IN, server_files
from tests.deploy.secured import loopback_plan
from tests.faults.rig import Rig

DEPLOY = Path(__file__).parents[2] / "deploy"
TRIXIE = 'ID=debian\nVERSION_CODENAME=trixie\nNAME="Debian GNU/Linux"'


def call(*arguments):
    """Run one function of the script. Returns whether it passed, and what it said."""
    command = ["bash", "-c", 'source "$1"; shift; "$@"', "test", DEPLOY / "install.sh", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.returncode == 0, result.stdout + result.stderr


def ask_package(*arguments):
    result = subprocess.run(
        [sys.executable, DEPLOY / "installed.py", *arguments], capture_output=True, text=True
    )
    assert bool(result.returncode) == bool(result.stderr)
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.fixture(autouse=True)
def _linux(require):
    require(sys.platform == "linux", "the installer is for Linux")


def test_shellcheck_finds_no_fault(require):
    require(shutil.which("shellcheck"), "needs shellcheck")
    result = subprocess.run(["shellcheck", "install.sh", "doorward-daemon"], cwd=DEPLOY, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


@pytest.mark.parametrize(
    ("release", "architecture", "complaint"),
    [
        (TRIXIE.replace("trixie", "bookworm"), "arm64", "Trixie"),
        ("", "", "Trixie"),
        (TRIXIE, "armhf", "armhf"),
    ],
)
def test_another_system_is_refused_with_the_cure(release, architecture, complaint):
    passed, said = call("check_system", release, architecture)
    assert not passed
    assert complaint in said
    assert "Raspberry Pi OS Lite (64-bit)" in said


def test_64_bit_trixie_is_accepted():
    assert call("check_system", TRIXIE, "arm64") == (True, "")


@pytest.mark.parametrize("name", ["site.key", "site.json", "broker.json", "server.key", "lock.toml"])
def test_a_door_takes_no_secret_of_the_site(tmp_path, name):
    for each in ("door.toml", name):
        (tmp_path / each).touch()
    assert call("check_paths", "door", tmp_path / "door.toml") == (True, "")
    passed, said = call("check_paths", "door", tmp_path / "door.toml", tmp_path / name)
    assert not passed
    assert name in said


def test_settings_are_added_privately_and_never_overwritten(tmp_path):
    given, installed = tmp_path / "it's $(a) folder", tmp_path / "etc"
    given.mkdir()
    add = ("add_settings", installed, grp.getgrgid(os.getgid()).gr_name)
    (given / "door.toml").write_text("first")
    assert call(*add, given / "door.toml") == call(*add, given / "door.toml") == (True, "")

    (given / "door.toml").write_text("second")
    (given / "door.password").write_text("secret")
    passed, said = call(*add, *given.iterdir())

    assert passed
    assert "Kept" in said
    assert {path.name: (path.read_text(), path.stat().st_mode & 0o777) for path in installed.iterdir()} == {
        "door.toml": ("first", 0o640),
        "door.password": ("secret", 0o640),
    }


def test_a_mosquitto_with_settings_of_its_own_is_left_alone(tmp_path):
    (tmp_path / "doorward.conf").touch()
    assert call("check_broker_folder", tmp_path, tmp_path) == (True, "")
    (tmp_path / "mine.conf").touch()
    passed, said = call("check_broker_folder", tmp_path, tmp_path)
    assert not passed
    assert "mine.conf" in said


def test_the_script_installs_every_file_of_the_broker_where_its_settings_look():
    script = (DEPLOY / "install.sh").read_text()
    names = [name for name in server_files(loopback_plan()) if name != "doorward.conf"]
    assert f"BROKER={INSTALLED_IN}\n" in script
    assert f"for name in {' '.join(names)}; do" in script


def test_settings_that_cannot_work_in_the_services_sandbox_are_refused(tmp_path):
    rig = Rig(tmp_path, Mock(port=1883), Mock())
    assert "`doorward door add`" in ask_package("door", rig.config, tmp_path)
    rig.configure(state="../elsewhere")
    assert 'state = "door-state"' in ask_package("door", rig.config, tmp_path)
