"""The door's voice and tones, through espeak-ng and aplay. Both are processes, so a hang has an end."""

import io
import logging
import subprocess
import time
import wave

import numpy as np

from doorward.arrays import Floats
from doorward.errors import DoorwardError
from doorward.media import Words
from doorward.settings.door import SpeakerSettings

WORDS_PER_MINUTE = 170
# The porch goes on ringing after the speaker stops.
ECHO_S = 0.15
_HANG_S = 10.0
_TONE_S = 0.12
_OPENED_HZ = (660, 880)
_REFUSED_HZ = (440, 330)

log = logging.getLogger(__name__)


class Speaker:
    """A speaker that fails raises an alarm and stops nothing, since a display may still show the digits."""

    def __init__(self, settings: SpeakerSettings, introduction: str) -> None:
        self._settings = settings
        self._introduction = introduction
        self._fault: str | None = None

    def prompt(self, words: Words, pace: float) -> None:
        self._try(f"{self._introduction} {', '.join(words)}", pace, ())
        time.sleep(ECHO_S)

    def result(self, message: str, *, opened: bool) -> None:
        self._try(message, 1.0, _OPENED_HZ if opened else _REFUSED_HZ)

    def alarms(self) -> set[str]:
        return {"speaker-fault"} if self._fault else set()

    def say(self, text: str, pace: float = 1.0, tones_hz: tuple[int, ...] = ()) -> None:
        """Return when the sound has been played. Raises DoorwardError."""
        speed = str(max(round(WORDS_PER_MINUTE / pace**0.5), 80))
        # The text goes in on standard input, where it cannot be taken for an option. -z: no final pause.
        command = ["espeak-ng", "--stdout", "--stdin", "-z", "-v", self._settings.voice, "-s", speed]
        speech = _run(
            command, f"{text} ".encode(), _HANG_S, "Check speaker.voice against `espeak-ng --voices`."
        )
        with wave.open(io.BytesIO(speech)) as file:
            rate_hz, spoken = file.getframerate(), file.readframes(len(speech))
        samples = b"".join((_tone(hz, rate_hz) * 2**15).astype("<i2").tobytes() for hz in tones_hz) + spoken
        command = [
            "aplay",
            "-q",
            "-t",
            "raw",
            "-f",
            "S16_LE",
            "-r",
            str(rate_hz),
            "-D",
            self._settings.device,
        ]
        _run(
            command, samples, len(samples) / 2 / rate_hz + _HANG_S, "Check speaker.device against `aplay -L`."
        )

    def _try(self, text: str, pace: float, tones_hz: tuple[int, ...]) -> None:
        try:
            self.say(text, pace, tones_hz)
            self._fault = None
        except DoorwardError as error:
            if str(error) != self._fault:
                log.error("%s", error)
            self._fault = str(error)


def _tone(frequency_hz: float, rate_hz: int) -> Floats:
    count = round(_TONE_S * rate_hz)
    return 0.4 * np.hanning(count) ** 0.5 * np.sin(2 * np.pi * frequency_hz * np.arange(count) / rate_hz)


def _run(command: list[str], data: bytes, timeout_s: float, cure: str) -> bytes:
    try:
        return subprocess.run(command, input=data, capture_output=True, timeout=timeout_s, check=True).stdout
    except OSError as error:
        raise DoorwardError(
            f"The speaker needs {command[0]}. Install espeak-ng and alsa-utils, or disable [speaker]."
        ) from error
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = (error.stderr or b"").decode(errors="replace").strip().rpartition("\n")[2] or "no answer"
        raise DoorwardError(f"The speaker failed ({command[0]}: {said}). {cure}") from error
