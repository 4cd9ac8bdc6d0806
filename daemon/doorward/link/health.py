"""Readings of the door's machine."""

import os
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from doorward.link.messages import Health

# On a Raspberry Pi the first zone is the processor's, in thousandths of a degree.
_THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")


def read_health(state: Path, alarms: Sequence[str], uptime_s: float) -> Health:
    return Health(
        time=datetime.now(UTC).replace(microsecond=0),
        ok=not alarms,
        alarms=list(alarms),
        uptime_s=round(uptime_s),
        load=round(os.getloadavg()[0], 2),
        disk_free_mb=shutil.disk_usage(state).free >> 20,
        temperature_c=_temperature_c(),
    )


def _temperature_c() -> float | None:
    try:
        return round(int(_THERMOMETER.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None
