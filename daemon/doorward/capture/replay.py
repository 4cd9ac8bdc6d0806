"""Videos dropped into a folder, in place of a camera and microphone. For demonstrations and tests."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from doorward.capture.files import replay
from doorward.capture.recording import write_video
from doorward.door.ports import Captured, SensorError
from doorward.errors import DoorwardError
from doorward.media import SAMPLE_RATE_HZ, Frame, Sound
from doorward.reasons import Reason
from doorward.settings.door import ReplaySettings

_POLL_S = 0.01


class ReplaySensors:
    """Answers each prompt with the file named after its attempt. It is pulled, so it never drops a frame."""

    camera_alive = True

    def __init__(self, settings: ReplaySettings) -> None:
        self._settings = settings
        settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def tend(self) -> set[str]:
        # Whoever can write to the folder can show the door anything, so this must not go unnoticed.
        return {"replay-source"}

    def wait_until_ready(self) -> None:
        """A folder is always ready."""

    @contextmanager
    def listening(self, attempt: str) -> Iterator[Iterator[Captured]]:
        try:
            yield self._play(attempt)
        finally:
            for path in self._settings.folder.glob(f"{attempt}.*"):
                path.unlink()

    def _play(self, attempt: str) -> Iterator[Captured]:
        path = self._wait_for_file(attempt)
        start_s = time.monotonic()
        try:
            for item in replay(path, path):
                if self._settings.real_time:
                    # A microphone can hand over a block only when the block has ended.
                    length_s = len(item.samples) / SAMPLE_RATE_HZ if isinstance(item, Sound) else 0.0
                    time.sleep(max(start_s + item.time_s + length_s - time.monotonic(), 0.0))
                yield time.monotonic(), item
        except DoorwardError as error:
            raise SensorError(Reason.CAMERA_FAULT, str(error)) from error

    def _wait_for_file(self, attempt: str) -> Path:
        folder, deadline_s = self._settings.folder, time.monotonic() + self._settings.wait_s
        while (path := next(folder.glob(f"{attempt}.*"), None)) is None:
            if time.monotonic() > deadline_s:
                raise SensorError(Reason.CAMERA_FAULT, f"No video named {attempt} came to {folder}.")
            time.sleep(_POLL_S)
        return path


def drop(folder: Path, attempt: str, items: Iterable[Frame | Sound]) -> None:
    """Answer a prompt with frames and sound. The video appears whole, or not at all."""
    unfinished = folder / f".{attempt}"
    with unfinished.open("wb") as file:
        write_video(file, items, compressed=False)
    unfinished.rename(folder / f"{attempt}.nut")
