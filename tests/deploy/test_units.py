import re
import shutil
import subprocess
from pathlib import Path

import pytest

from doorward.capture.device import OPEN_WITHIN_S

FOLDER = Path(__file__).parents[2] / "systemd"
UNITS = ["doorward.service", "doorward-lock.service"]


@pytest.fixture
def analyze(require):
    require(shutil.which("systemd-analyze"), "needs systemd-analyze")
    return lambda *arguments: subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def values(unit, name):
    return " ".join(re.findall(rf"^{name}=(.*)$", (FOLDER / unit).read_text(), re.M)).split()


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_finds_no_fault(analyze, unit, tmp_path):
    # It insists that the program exists.
    text = (FOLDER / unit).read_text().replace("/opt/doorward/venv/bin/doorward-daemon", "/bin/true")
    (tmp_path / unit).write_text(text)
    result = analyze("verify", "--man=no", "--recursive-errors=no", tmp_path / unit)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("unit", UNITS)
def test_the_exposure_is_at_most_3(analyze, unit):
    result = analyze("security", "--offline=true", "--threshold=30", FOLDER / unit)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("unit", UNITS)
def test_it_always_restarts_and_dumps_no_core(unit):
    expected = {"Type": "notify", "Restart": "always", "StartLimitIntervalSec": "0", "LimitCORE": "0"}
    assert {name: values(unit, name)[0] for name in expected} == expected
    assert int(values(unit, "WatchdogSec")[0]) > 0


@pytest.mark.parametrize("unit", UNITS)
def test_the_sandbox_leaves_gpio_usable(unit):
    assert "char-gpiochip" in values(unit, "DeviceAllow")
    assert values(unit, "WorkingDirectory") == [f"/run/{values(unit, 'RuntimeDirectory')[0]}"]
    assert not values(unit, "PrivateDevices") + values(unit, "ProcSubset")


def test_the_sandbox_leaves_camera_and_sound_usable():
    unit = "doorward.service"
    assert {"char-video4linux", "char-media", "char-dma_heap", "char-alsa"} <= set(
        values(unit, "DeviceAllow")
    )
    assert "AF_NETLINK" in values(unit, "RestrictAddressFamilies")
    assert not values(unit, "MemoryDenyWriteExecute")
    assert int(values(unit, "WatchdogSec")[0]) > OPEN_WITHIN_S
