"""A camera and a microphone together, on the monotonic clock."""

import queue
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from doorward.capture.cameras import camera_frames
from doorward.capture.device import OPEN_WITHIN_S, Device
from doorward.capture.microphone import microphone_sounds
from doorward.door.ports import Captured, SensorError
from doorward.media import Frame, Sound
from doorward.reasons import Reason
from doorward.settings.door import CameraSettings, MicrophoneSettings

# About 0.8 s of both. A reader further behind than that loses frames, which it can better spare than sound.
FRAME_BACKLOG = 40
MAX_BACKLOG = 400
_POLL_S = 0.05


class LiveSensors:
    def __init__(self, camera: CameraSettings, microphone: MicrophoneSettings) -> None:
        self._silence_s = microphone.silence_s or float("inf")
        self._items: queue.Queue[Frame | Sound] | None = None
        self.camera = Device("camera", partial(camera_frames, camera), self._deliver)
        self.microphone = Device("microphone", partial(microphone_sounds, microphone), self._deliver)
        self._devices = {Reason.CAMERA_FAULT: self.camera, Reason.MICROPHONE_FAULT: self.microphone}

    def close(self) -> None:
        for device in self._devices.values():
            device.close()

    @property
    def camera_alive(self) -> bool:
        return self.camera.alive

    def tend(self) -> set[str]:
        for device in self._devices.values():
            device.tend()
        alarms = {str(reason) for reason, device in self._devices.items() if device.fault}
        # A working microphone always hisses. Reopening finds it again if its card number has changed.
        if time.monotonic() - self.microphone.signal_s > self._silence_s:
            alarms.add("microphone-silent")
            if self.microphone.alive and time.monotonic() - self.microphone.opened_s > self._silence_s:
                self.microphone.reopen()
        return alarms

    def wait_until_ready(self) -> None:
        deadline_s = time.monotonic() + OPEN_WITHIN_S
        for device in self._devices.values():
            while device.opening and not device.fault and time.monotonic() < deadline_s:
                time.sleep(_POLL_S)
        self._raise_any_fault()

    @contextmanager
    def listening(self, attempt: str = "") -> Iterator[Iterator[Captured]]:
        self._items = queue.Queue(MAX_BACKLOG)
        for device in self._devices.values():
            device.want(True)
        try:
            yield self._drain(self._items, time.monotonic())
        finally:
            self._items = None
            for device in self._devices.values():
                device.want(False)

    def record(self, seconds: float) -> Iterator[Frame | Sound]:
        """Yield what is captured in the next `seconds`. The caller may stop early."""
        end_s = time.monotonic() + seconds
        with self.listening() as captured:
            for captured_s, item in captured:
                if captured_s > end_s:
                    return
                yield item

    def _deliver(self, item: Frame | Sound) -> None:
        if (items := self._items) is not None:
            limit = FRAME_BACKLOG if isinstance(item, Frame) else MAX_BACKLOG
            if items.qsize() < limit:
                items.put_nowait(item)

    def _drain(self, items: queue.Queue[Frame | Sound], since_s: float) -> Iterator[Captured]:
        while True:
            self._raise_any_fault()
            if items.full():
                raise SensorError(Reason.TOO_LATE, "Scoring fell far behind. Run `doorward-daemon check`.")
            try:
                item = items.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            # Buffers may still hold the end of the door's own voice.
            if item.time_s >= since_s:
                yield item.time_s, item

    def _raise_any_fault(self) -> None:
        for reason, device in self._devices.items():
            if not device.alive:
                raise SensorError(reason, device.fault or device.why_not_alive())


@contextmanager
def laptop_sensors(camera: int = 0, microphone: str | None = None) -> Iterator[LiveSensors]:
    """Open a webcam and a microphone, or raise DoorwardError with the cure."""
    settings = CameraSettings(source="usb", index=camera), MicrophoneSettings(device=microphone)
    with closing(LiveSensors(*settings)) as sensors:
        sensors.wait_until_ready()
        yield sensors
