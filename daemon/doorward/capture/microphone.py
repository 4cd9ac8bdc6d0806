"""A microphone as an endless stream of sound. It can hang, so run it through `capture.device`."""

import time
from collections.abc import Callable, Iterator

import soxr

from doorward.errors import DoorwardError
from doorward.media import SAMPLE_RATE_HZ, Sound

BLOCK_S = 0.04
# Far more than two crystals differ by.
_MAX_DRIFT = 1e-3
_LOST_SAMPLES_S = 0.5


class SampleClock:
    """Finds when sample 0 was taken, on the monotonic clock. PortAudio's own times can be 0 under ALSA."""

    def __init__(self) -> None:
        self._start_s = float("inf")

    def start_s(self, now_s: float, recorded_s: float, *, overflowed: bool) -> float:
        """Call once a block. Delivery is only ever late, so the earliest estimate is the best."""
        estimate_s = now_s - recorded_s
        if overflowed or estimate_s - self._start_s > _LOST_SAMPLES_S:
            self._start_s = estimate_s
        self._start_s = min(estimate_s, self._start_s + _MAX_DRIFT * BLOCK_S)
        return self._start_s


def microphone_sounds(name: str | None, _of_use: Callable[[], bool] = lambda: True) -> Iterator[Sound]:
    """`name` is part of the device's name, or None for the system's default. No block is ever skipped."""
    try:
        import sounddevice
    except OSError as error:
        raise DoorwardError(
            "The microphone needs the PortAudio library. Install it: `sudo apt install libportaudio2`."
        ) from error
    try:
        device = sounddevice.query_devices(name, "input")
        # Many USB microphones refuse 16 kHz or mono, so take what the device prefers.
        rate_hz, channels = device["default_samplerate"], min(device["max_input_channels"], 2)
        stream = sounddevice.InputStream(device=device["index"], samplerate=rate_hz, channels=channels)
        stream.start()
    except (ValueError, sounddevice.PortAudioError) as error:
        names = [found["name"] for found in sounddevice.query_devices() if found["max_input_channels"]]
        raise DoorwardError(
            f"Cannot open the microphone ({error}). Check that it is plugged in, that this user may use it "
            f"(on Linux, the group `audio`), and that microphone.device is part of one of: {names}."
        ) from error
    resampler = soxr.ResampleStream(rate_hz, SAMPLE_RATE_HZ, 1)
    clock = SampleClock()
    read = delivered = 0
    while True:
        block, overflowed = stream.read(round(BLOCK_S * rate_hz))
        read += len(block)
        recorded_s = (read + stream.read_available) / rate_hz
        start_s = clock.start_s(time.monotonic(), recorded_s, overflowed=overflowed)
        samples = resampler.resample_chunk(block.mean(axis=1))
        if len(samples):
            yield Sound(start_s + delivered / SAMPLE_RATE_HZ, samples)
            delivered += len(samples)
