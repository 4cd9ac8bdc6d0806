import io
import time

import numpy as np
import pytest

from doorward.capture.files import MemoryFile, read_frames, read_sound
from doorward.capture.recording import write_video
from doorward.capture.replay import ReplaySensors, drop
from doorward.door.ports import SensorError
from doorward.media import Frame, Sound
from doorward.settings.door import ReplaySettings

TIMES_S = [0.02, 0.06, 0.13, 0.13, 0.2, 0.31]
TONE = (0.5 * np.sin(np.arange(6400) / 10)).astype(np.float32)


def items(start_s=0.0, shape=(48, 64, 3)):
    frames = [
        Frame(start_s + time_s, np.full(shape, (40 * i, 90, 200), np.uint8))
        for i, time_s in enumerate(TIMES_S)
    ]
    return [*frames, Sound(start_s, TONE[:3000]), Sound(start_s + 3000 / 16_000, TONE[3000:])]


@pytest.mark.parametrize("shape", [(48, 64, 3), (47, 63, 3)])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_video_keeps_its_times_colours_and_samples(compressed, shape):
    file = io.BytesIO()
    write_video(file, items(5000.0, shape), compressed=compressed)
    video = MemoryFile("take", file.getvalue())
    frames, sound = list(read_frames(video)), read_sound(video)
    assert [frame.time_s - sound.time_s for frame in frames] == pytest.approx(TIMES_S, abs=0.0015)
    for read, written in zip(frames, items(shape=shape), strict=False):
        np.testing.assert_allclose(read.rgb.astype(int), written.rgb, atol=5 if compressed else 0)
    np.testing.assert_allclose(sound.samples, TONE, atol=1e-4)


def test_a_visit_is_never_early_and_a_slow_reader_loses_nothing(tmp_path):
    sensors = ReplaySensors(ReplaySettings(folder=tmp_path))
    drop(tmp_path, "other", items())
    drop(tmp_path, "ours", items())
    start_s, heard = time.monotonic(), []
    with sensors.listening("ours") as captured:
        for captured_s, item in captured:
            assert captured_s - start_s >= item.time_s - 1e-3
            heard.append(item)
            time.sleep(0.15 if len(heard) == 5 else 0)
    assert sum(isinstance(item, Frame) for item in heard) == len(TIMES_S)
    assert sum(len(item.samples) for item in heard if isinstance(item, Sound)) == len(TONE)
    assert [path.stem for path in tmp_path.iterdir()] == ["other"]


@pytest.mark.parametrize(("attempt", "complaint"), [("absent", "No video"), ("broken", "cut short")])
def test_a_missing_or_broken_visit_is_a_fault(tmp_path, attempt, complaint):
    (tmp_path / "broken.mp4").write_bytes(b"junk")
    sensors = ReplaySensors(ReplaySettings(folder=tmp_path, wait_s=0.05))
    with pytest.raises(SensorError, match=complaint), sensors.listening(attempt) as captured:
        list(captured)
