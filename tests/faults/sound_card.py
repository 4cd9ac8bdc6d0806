"""A sound card without hardware: a private PulseAudio whose microphone hears its speaker."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.broker_fixtures import wait_until

RATE_HZ = 44_100


class SoundCard:
    def __init__(self):
        # pytest's own folders can be too long for a socket's name.
        self._folder = tempfile.TemporaryDirectory(prefix="pulse")
        folder = Path(self._folder.name)
        self._socket = folder / "socket"
        (folder / "asound.conf").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
        self.environment = {
            "PULSE_SERVER": f"unix:{self._socket}",
            "ALSA_CONFIG_PATH": str(folder / "asound.conf"),
        }
        self._player = None
        self.plug_in()

    def plug_in(self):
        self._socket.unlink(missing_ok=True)
        modules = (
            f"module-null-sink rate={RATE_HZ} channels=2 norewinds=1",
            f"module-native-protocol-unix socket={self._socket} auth-anonymous=1",
        )
        options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", "--high-priority=no"]
        self._server = subprocess.Popen(
            ["pulseaudio", *options, *(f"--load={module}" for module in modules)],
            env={"PATH": os.environ["PATH"], "HOME": self._folder.name, "XDG_RUNTIME_DIR": self._folder.name},
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._socket.exists, "PulseAudio")

    def unplug(self):
        self.hush()
        self._server.kill()
        self._server.wait()

    def play(self, samples):
        """Start playing float32 samples at RATE_HZ, the same in each channel."""
        self.hush()
        path = Path(self._folder.name) / "sound.raw"
        samples.astype("<f4").repeat(2).tofile(path)
        command = ["pacat", "--format=float32le", f"--rate={RATE_HZ}", "--channels=2", path]
        self._player = subprocess.Popen(command, env=os.environ | self.environment)

    def hush(self):
        if self._player:
            self._player.kill()
            self._player.wait()

    def close(self):
        self.unplug()
        self._folder.cleanup()
