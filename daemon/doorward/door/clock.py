"""The time of day, and whether to believe it. Timers never use it: they are monotonic."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from doorward.settings.door import ClockSettings

MAX_JUMP_S = 60.0


@dataclass(frozen=True)
class Moment:
    time: datetime
    trusted: bool


class Clock:
    """Trusted from each synchronisation, which touches the marker file, until the clock jumps."""

    def __init__(self, settings: ClockSettings) -> None:
        self._settings = settings
        self._marked_ns: int | None = None
        self._offset_s = 0.0  # of the time of day from the monotonic clock, when last synchronised

    def now(self) -> Moment:
        trusted = self._settings.trust == "always"
        try:
            marked_ns = None if trusted else self._settings.marker.stat().st_mtime_ns
        except OSError:
            marked_ns = None
        time_s, monotonic_s = time.time(), time.monotonic()
        if marked_ns is not None:
            if marked_ns != self._marked_ns:
                self._marked_ns, self._offset_s = marked_ns, time_s - monotonic_s
            trusted = abs(time_s - monotonic_s - self._offset_s) <= MAX_JUMP_S
            if not trusted:
                # Counting on from the last good time keeps a jump from ageing the roster.
                time_s = monotonic_s + self._offset_s
        return Moment(datetime.fromtimestamp(time_s, UTC), trusted)
