"""An MQTT broker inside this process, which only this machine can reach."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker
from amqtt.session import Session

LOOPBACK = "127.0.0.1"


class _Broker(Broker):  # type: ignore[misc]
    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        # amqtt 0.12 sends a new client what others subscribed to, and crashes if one does so meanwhile.
        if any(subscriber is session for subscriber, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yield the broker's port."""
    with socket.create_server((LOOPBACK, 0)) as spare:
        port: int = spare.getsockname()[1]
    # They log a warning when a client leaves.
    for library in ("amqtt", "transitions", "paho"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started, finished = threading.Event(), threading.Event()

    async def serve() -> None:
        try:
            broker = _Broker(settings)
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
