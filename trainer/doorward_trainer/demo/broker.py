"""An MQTT broker inside this process, which only this machine can reach."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker

LOOPBACK = "127.0.0.1"


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yield the broker's port."""
    with socket.create_server((LOOPBACK, 0)) as spare:
        port: int = spare.getsockname()[1]
    # It logs a warning for every client that leaves.
    for library in ("amqtt", "transitions"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started, finished = threading.Event(), threading.Event()

    async def serve() -> None:
        try:
            broker = Broker(settings)
            await broker.start()
        finally:
            started.set()
        await asyncio.to_thread(finished.wait)
        await broker.shutdown()

    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    thread.start()
    try:
        started.wait()
        yield port
    finally:
        finished.set()
        thread.join()
