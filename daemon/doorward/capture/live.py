"""A camera and a microphone together, on the monotonic clock."""

import queue
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial

from doorward.capture.cameras import camera_frames
from doorward.capture.device import Device
from doorward.capture.microphone import microphone_sounds
from doorward.door.ports import Captured, SensorError
from doorward.media import Frame, Sound
from doorward.reasons import Reason
from doorward.settings.door import CameraSettings, MicrophoneSettings

# About 0.8 s of both. A reader further behind than that loses frames, which it can better spare than sound.
FRAME_BACKLOG = 40
MAX_BACKLOG = 400
_POLL_S = 0.05
_FAULTS = {"camera": Reason.CAMERA_FAULT, "microphone": Reason.MICROPHONE_FAULT}


class LiveSensors:
    def __init__(self, camera: CameraSettings, microphone: MicrophoneSettings) -> None:
        self._silence_s = microphone.silence_s or float("inf")
        self._items: queue.Queue[Frame | Sound] | None = None
        self.camera = Device("camera", partial(camera_frames, **dict(camera)), self._deliver)
        self.microphone = Device("microphone", partial(microphone_sounds, microphone.device), self._deliver)
        self._devices = (self.camera, self.microphone)

    def close(self) -> None:
        for device in self._devices:
            device.close()

    @property
    def camera_alive(self) -> bool:
        return self.camera.alive

    def tend(self) -> set[str]:
        for device in self._devices:
            device.tend()
        alarms = {str(_FAULTS[device.name]) for device in self._devices if device.fault}
        # A working microphone always hisses. Reopening finds it again if its card number has changed.
        if time.monotonic() - self.microphone.signal_s > self._silence_s:
            alarms.add("microphone-silent")
            if self.microphone.alive and time.monotonic() - self.microphone.opened_s > self._silence_s:
                self.microphone.reopen()
        return alarms

    def wait_until_ready(self) -> None:
        _wait_for(self._devices)

    def listening(self, attempt: str) -> AbstractContextManager[Iterator[Captured]]:
        return self._listening(self._devices)

    def record(self, seconds: float, only: Device | None = None) -> Iterator[Frame | Sound]:
        """Yield what both devices, or `only` one, capture in the next `seconds`."""
        devices = self._devices if only is None else (only,)
        _wait_for(devices)
        end_s = time.monotonic() + seconds
        with self._listening(devices) as captured:
            for captured_s, item in captured:
                if captured_s > end_s:
                    return
                yield item

    @contextmanager
    def _listening(self, devices: Sequence[Device]) -> Iterator[Iterator[Captured]]:
        self._items = queue.Queue(MAX_BACKLOG)
        for device in devices:
            device.want(True)
        try:
            yield _drain(self._items, devices, time.monotonic())
        finally:
            self._items = None
            for device in devices:
                device.want(False)

    def _deliver(self, item: Frame | Sound) -> None:
        if (items := self._items) is not None:
            limit = FRAME_BACKLOG if isinstance(item, Frame) else MAX_BACKLOG
            if items.qsize() < limit:
                items.put_nowait(item)


def _drain(
    items: queue.Queue[Frame | Sound], devices: Sequence[Device], since_s: float
) -> Iterator[Captured]:
    while True:
        _raise_any_fault(devices)
        if items.full():
            raise SensorError(Reason.TOO_LATE, "Scoring fell far behind. Run `doorward-daemon check`.")
        try:
            item = items.get(timeout=_POLL_S)
        except queue.Empty:
            continue
        # Buffers may still hold the end of the door's own voice.
        if item.time_s >= since_s:
            yield item.time_s, item


def _wait_for(devices: Sequence[Device]) -> None:
    """A device that is being reopened after a fault is not waited for: the visitor is told at once."""
    while any(device.opening and not device.fault for device in devices):
        time.sleep(_POLL_S)
    _raise_any_fault(devices)


def _raise_any_fault(devices: Sequence[Device]) -> None:
    for device in devices:
        if not device.alive:
            raise SensorError(_FAULTS[device.name], device.fault or device.why_not_alive())


@contextmanager
def laptop_sensors(camera: int = 0, microphone: str | None = None) -> Iterator[LiveSensors]:
    """Open a webcam and a microphone, or raise DoorwardError with the cure."""
    settings = CameraSettings(source="usb", index=camera), MicrophoneSettings(device=microphone)
    with closing(LiveSensors(*settings)) as sensors:
        sensors.wait_until_ready()
        yield sensors
