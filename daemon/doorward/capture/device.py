"""A camera or microphone in a child process, which is killed and started again when it hangs."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

from doorward.errors import DoorwardError
from doorward.media import Frame, Sound

# It is given a way to ask whether its next item is of use, and may spare itself one that is not.
Source = Callable[[Callable[[], bool]], Iterator[Frame | Sound]]

STALL_S = 3.0
# While nothing is wanted, a sign of life this often is enough.
IDLE_INTERVAL_S = 0.25
# Loading libcamera from a cold SD card is slow, and macOS waits for the user to give permission.
OPEN_WITHIN_S = 30.0
REOPEN_WITHIN_S = 10.0
# Doubles while reopening does not help: each try costs a Pi seconds, and its libraries write to the log.
REOPEN_AFTER_S = 2.0
MAX_REOPEN_AFTER_S = 16.0

log = logging.getLogger(__name__)


class Device:
    """The source runs all the time, so that exposure is settled and a fault shows before a visitor comes.

    Its items cross to this process only while they are wanted.
    """

    def __init__(self, name: str, source: Source, deliver: Callable[[Frame | Sound], None]) -> None:
        self.name = name
        self._source = source
        self._deliver = deliver
        self.fault: str | None = None  # stands until the device works again
        self.signal_s = time.monotonic()  # when it last gave something other than digital silence
        self._open_within_s = OPEN_WITHIN_S
        self._reopen_after_s = REOPEN_AFTER_S
        self._open()

    @property
    def alive(self) -> bool:
        recent = self._item_s is not None and time.monotonic() - self._item_s < STALL_S
        return recent and self._reader.is_alive()

    @property
    def opening(self) -> bool:
        in_time = time.monotonic() - self.opened_s < self._open_within_s
        return self._item_s is None and in_time and self._reader.is_alive()

    def want(self, wanted: bool) -> None:
        with suppress(OSError):  # A dead child shows in `alive`.
            self._pipe.send(wanted)

    def tend(self) -> None:
        if self.alive:
            self.fault = None
            self._open_within_s, self._reopen_after_s = REOPEN_WITHIN_S, REOPEN_AFTER_S
        elif not self.opening:
            if (fault := self.why_not_alive()) != self.fault:
                log.error("%s", fault)
            self.fault = fault
            if time.monotonic() - self.opened_s > self._reopen_after_s:
                self._reopen_after_s = min(2 * self._reopen_after_s, MAX_REOPEN_AFTER_S)
                self.reopen()

    def why_not_alive(self) -> str:
        return self._complaint or f"The {self.name} has stopped. Check its cable and the power supply."

    def reopen(self) -> None:
        self.close()
        self._open()

    def close(self) -> None:
        self._process.kill()
        # A process that is stuck in a driver cannot die yet; the watchdog is the cure for that.
        self._process.join(STALL_S)
        self._reader.join(STALL_S)

    def _open(self) -> None:
        # Forking would copy the broker's socket and the locks of other threads.
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._source, far_end), daemon=True)
        self._process.start()
        far_end.close()
        self.opened_s = time.monotonic()
        self._item_s: float | None = None
        self._complaint: str | None = None
        self._reader = threading.Thread(target=self._read, args=(self._pipe,), daemon=True)
        self._reader.start()

    def _read(self, pipe: Connection) -> None:
        with suppress(EOFError, OSError):
            while not isinstance(message := pipe.recv(), str):
                has_signal, item = message
                self._item_s = time.monotonic()
                if has_signal:
                    self.signal_s = self._item_s
                if item is not None:
                    self._deliver(item)
            self._complaint = message


def _serve(source: Source, pipe: Connection) -> None:
    """The child: sends (has signal, item or None), or a string that says what went wrong."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent.
    wanted = threading.Event()

    def obey() -> None:
        with suppress(EOFError, OSError):
            while True:
                (wanted.set if pipe.recv() else wanted.clear)()
        os._exit(0)  # The parent is gone, and the main thread may be hung.

    threading.Thread(target=obey, daemon=True).start()
    due_s, has_signal = 0.0, False

    def of_use() -> bool:
        return wanted.is_set() or time.monotonic() >= due_s

    try:
        for item in source(of_use):
            has_signal = has_signal or isinstance(item, Frame) or bool(item.samples.any())
            if of_use():
                pipe.send((has_signal, item if wanted.is_set() else None))
                due_s, has_signal = time.monotonic() + IDLE_INTERVAL_S, False
    except Exception as error:
        with suppress(OSError):
            pipe.send(str(error) if isinstance(error, DoorwardError) else f"Capture failed: {error!r}.")
