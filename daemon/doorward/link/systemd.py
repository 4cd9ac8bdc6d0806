"""systemd's notifications, as in sd_notify(3). Outside a service they go nowhere."""

import os
import socket
import time
from contextlib import suppress

_FEED_INTERVAL_S = 1.0


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Watchdog:
    def __init__(self) -> None:
        self._due_s = 0.0

    def feed(self) -> None:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _FEED_INTERVAL_S
            notify("WATCHDOG=1")
