"""The camera, the microphone and the speaker, through real PortAudio and a stand-in for picamera2."""

import ast
import inspect
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import closing, suppress

import numpy as np
import pytest

from doorward.capture.live import LiveSensors
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound
from doorward.settings.door import CameraSettings, MicrophoneSettings
from tests.broker_fixtures import PATIENCE_S
from tests.faults.rig import COMMAND, LENIENT, ROOT
from tests.faults.scripted import ScriptedVerifier
from tests.faults.sound_card import RATE_HZ
from tests.faults.stand_ins import picamera2

SMALL = {"width": 160, "height": 120}
LIVE = {"replay": None, "camera": SMALL, "throttle": LENIENT}
TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(RATE_HZ) / RATE_HZ)
LONG_TONE = np.tile(TONE.astype(np.float32), PATIENCE_S)


def decide(door):
    door.client.publish(f"{ROOT}/trigger")
    return door.next("decision")["reason"]


@pytest.fixture
def systemd(door):
    """The datagrams that the daemon has sent to systemd since the last call."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(f"{folder}/notify")
        server.setblocking(False)
        door.environment["NOTIFY_SOCKET"] = f"{folder}/notify"

        def received():
            datagrams = []
            with suppress(BlockingIOError):
                while True:
                    datagrams.append(server.recv(100))
            return datagrams

        yield received


def test_pictures_and_sound_arrive_upright_resampled_and_on_one_clock(sound_card, camera_hang):
    sound_card.play(LONG_TONE)
    with closing(LiveSensors(CameraSettings(**SMALL, rotation=90), MicrophoneSettings())) as sensors:
        next(item for item in sensors.record(PATIENCE_S) if isinstance(item, Sound) and item.samples.any())
        items = list(sensors.record(2))

    frames = [item for item in items if isinstance(item, Frame)]
    sounds = [item for item in items if isinstance(item, Sound)]
    assert frames[0].rgb.shape == (160, 120, 3)
    assert tuple(frames[0].rgb[0, 0]) == picamera2.COLOUR_RGB
    assert np.median(np.diff([frame.time_s for frame in frames])) == pytest.approx(0.04, abs=1e-4)
    samples = np.concatenate([sound.samples for sound in sounds])
    peak_hz = np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE_HZ / len(samples)
    assert (samples.dtype, peak_hz) == (np.float32, pytest.approx(440, abs=4))
    assert abs(sounds[0].time_s - frames[0].time_s) < 1


def test_a_hung_camera_is_refused_starves_the_watchdog_and_is_reopened(
    door, sound_card, camera_hang, systemd
):
    sound_card.play(LONG_TONE)
    door.start(**LIVE)
    assert door.wait(systemd, "systemd's news")[0] == b"READY=1"
    assert decide(door) == "granted"
    door.wait(lambda: b"WATCHDOG=1" in systemd(), "the watchdog")

    camera_hang.touch()
    door.wait_for_alarm("camera-fault")
    systemd()
    # The loop is alive all along, since it answers; only the camera keeps it from feeding the watchdog.
    assert decide(door) == "camera-fault"
    time.sleep(1.5)  # longer than the watchdog's interval
    assert systemd() == []

    camera_hang.unlink()
    door.wait_for_alarm("camera-fault", raised=False)
    assert decide(door) == "granted"
    door.wait(lambda: b"WATCHDOG=1" in systemd(), "the watchdog")


def test_a_microphone_that_falls_silent_or_vanishes_is_reported_and_comes_back(door, sound_card, camera_hang):
    door.start(**LIVE, microphone={"silence_s": 2})
    door.wait_for_alarm("microphone-silent")

    sound_card.unplug()
    door.wait_for_alarm("microphone-fault")
    assert decide(door) == "microphone-fault"
    assert door.unlocks == 0

    sound_card.plug_in()
    sound_card.play(LONG_TONE)
    door.wait_for_state(lambda state: not state["alarms"])
    assert decide(door) == "granted"


def test_the_door_speaks_aloud_and_does_not_hear_itself(door, sound_card, camera_hang, require):
    require(shutil.which("espeak-ng") and shutil.which("aplay"), "needs espeak-ng and aplay")
    door.start(**LIVE, speaker={"enabled": True})
    with closing(LiveSensors(CameraSettings(**SMALL), MicrophoneSettings())) as porch:
        loud_s = 0.0
        for index, sound in enumerate(porch.record(PATIENCE_S, only=porch.microphone)):
            if index == 0:
                door.client.publish(f"{ROOT}/trigger")
            loud_s += (np.abs(sound.samples).max() > 0.1) * len(sound.samples) / SAMPLE_RATE_HZ
            if door.client.payloads(f"{ROOT}/prompt"):
                break

    assert loud_s > 0.4  # twice what the scripted verifier takes for an answer
    assert door.next("decision")["reason"] == "no-speech"


def test_check_passes_a_good_door_and_names_each_cure_of_a_bad_one(
    door, sound_card, camera_hang, monkeypatch
):
    monkeypatch.setattr("doorward.door.releases.build_verifier", ScriptedVerifier)
    sound_card.play(LONG_TONE)
    door.configure(**LIVE)
    good = door.command("check")
    assert good.exit_code == 0, good.output
    subjects = ["release", "disk", "clock", "camera", "light", "microphone", "broker", "lock", "speed"]
    assert [line.split()[1] for line in good.stdout.splitlines()] == subjects
    assert door.unlocks == 0
    assert not door.client.payloads(f"{ROOT}/status")

    door.client.publish(COMMAND, "UNLOCK", retain=True)
    door.client.sync()
    bad = {"camera": {"index": 3}, "microphone": {"device": "gramophone"}, "clock": {"marker": "never"}}
    door.configure(replay=None, speaker={"voice": "no such"}, **bad)
    result = door.command("check")
    assert result.exit_code == 1
    assert "To put right: clock, camera, microphone, speaker, lock." in result.output
    for cure in ("clock.trust", "group `video`", "microphone.device", "espeak-ng", "mosquitto_pub -r -n"):
        assert cure in result.output


def test_aiming_at_an_empty_porch_says_what_is_missing(door, sound_card, camera_hang, networks, monkeypatch):
    monkeypatch.setattr("doorward.face.networks.Networks.load", lambda *_, **__: networks)
    sound_card.play(LONG_TONE)
    door.configure(**LIVE)
    output = door.command("check", "--aim", "--seconds", "3").output
    assert "FAIL framing    No face" in output
    assert "ok   microphone peak -10 dBFS" in output
    assert "To put right: framing, lag." in output


def test_the_stand_in_takes_only_what_the_real_picamera2_takes(tmp_path, require):
    # The package cannot be installed off a Pi, so its source is read from the wheel.
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "-q",
        "--no-deps",
        "picamera2==0.3.36",
        "-d",
        tmp_path,
    ]
    require(subprocess.run(download).returncode == 0, "needs the picamera2 wheel")
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))

    for module, stand_in in (("picamera2", picamera2.Picamera2), ("request", picamera2.CompletedRequest)):
        tree = ast.parse(wheel.read(f"picamera2/{module}.py"))
        real = next(node for node in tree.body if getattr(node, "name", "") == stand_in.__name__)
        signatures = {node.name: node.args for node in real.body if isinstance(node, ast.FunctionDef)}
        for name, method in inspect.getmembers(stand_in, inspect.isfunction):
            ours, theirs = (
                list(inspect.signature(method).parameters),
                [arg.arg for arg in signatures[name].args],
            )
            required = theirs[: len(theirs) - len(signatures[name].defaults)]
            assert set(required) <= set(ours) <= set(theirs), name
            assert ours[:2] == theirs[: len(ours[:2])], name  # the one that we may pass by position
