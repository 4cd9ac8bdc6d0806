import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.faults.rig import Rig
from tests.faults.sound_card import SoundCard


@pytest.fixture
def door(tmp_path, broker, client):
    with closing(Rig(tmp_path, broker, client)) as rig:
        yield rig


@pytest.fixture
def sound_card(require, monkeypatch):
    require(shutil.which("pulseaudio") and shutil.which("pacat"), "needs PulseAudio and its ALSA plugin")
    with closing(SoundCard()) as card:
        for name, value in card.environment.items():
            monkeypatch.setenv(name, value)
        yield card


@pytest.fixture
def camera_hang(monkeypatch, tmp_path):
    """Put the stand-in for picamera2 on every process's path. Returns the file that makes it hang."""
    stand_ins = Path(__file__).parent / "stand_ins"
    monkeypatch.syspath_prepend(stand_ins)
    monkeypatch.setenv("PYTHONPATH", str(stand_ins))
    monkeypatch.setenv("CAMERA_HANG_FILE", str(tmp_path / "hang"))
    return tmp_path / "hang"
