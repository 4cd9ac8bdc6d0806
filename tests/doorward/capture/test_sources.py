import random
import sys
from itertools import islice

import numpy as np
import pytest

from doorward.capture.cameras import camera_frames
from doorward.capture.live import laptop_sensors
from doorward.capture.microphone import BLOCK_S, SampleClock, microphone_sounds
from doorward.capture.replay import drop
from doorward.errors import DoorwardError
from doorward.media import Frame, Sound
from doorward.settings.door import CameraSettings


def test_opencv_pictures_come_as_upright_rgb_until_the_camera_goes(tmp_path):
    rgb = np.zeros((48, 64, 3), np.uint8)
    rgb[:8, :8, 0] = 255
    drop(tmp_path, "camera", [Frame(0, rgb), Frame(0.04, rgb), Sound(0, np.zeros(1600))])
    frames = camera_frames(
        **dict(CameraSettings(source="usb", path=str(tmp_path / "camera.nut"), rotation=90))
    )
    first, second = islice(frames, 2)
    assert (first.rgb.shape, tuple(first.rgb[0, -1])) == ((64, 48, 3), (255, 0, 0))  # turned clockwise
    assert first.time_s < second.time_s
    with pytest.raises(DoorwardError, match="Check its cable"):
        next(frames)


def test_a_missing_webcam_is_explained(capfd):
    with pytest.raises(DoorwardError, match=r"Cannot open the camera.*permission"), laptop_sensors(camera=63):
        pass
    assert "WARN" not in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("module", "error", "source", "cure"),
    [
        ("sounddevice", "OSError", lambda: microphone_sounds(None), "libportaudio2"),
        ("picamera2", "ValueError", lambda: camera_frames(**dict(CameraSettings())), "the system's numpy"),
    ],
)
def test_a_library_that_cannot_load_is_explained(tmp_path, monkeypatch, module, error, source, cure):
    (tmp_path / f"{module}.py").write_text(f"raise {error}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(DoorwardError, match=cure):
        next(source())


@pytest.mark.parametrize("drift", [-2e-4, 2e-4])
def test_sample_times_follow_the_card_through_jitter_drift_and_lost_samples(drift):
    chance, clock, lost_s = random.Random(2), SampleClock(), 0.0
    for block in range(1, 20_000):
        overflowed = block == 10_000
        lost_s += 0.2 * overflowed
        recorded_s = block * BLOCK_S
        true_s = 77 + recorded_s * (1 + drift) + lost_s
        start_s = clock.start_s(true_s + chance.expovariate(50), recorded_s, overflowed=overflowed)
        if block % 10_000 > 50:
            assert start_s + recorded_s == pytest.approx(true_s, abs=0.01)
