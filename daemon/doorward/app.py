"""Wires the parts of a door together."""

import fcntl
import io
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from doorward.capture.live import LiveSensors
from doorward.door.attempt import Parts
from doorward.door.clock import Clock
from doorward.door.gate import Gate
from doorward.door.identity import Identity
from doorward.door.loop import Door
from doorward.door.ports import Panel, Sensors
from doorward.door.pushed import PushedRelease
from doorward.door.releases import ActiveRelease, FollowedRelease
from doorward.door.remote import Remote
from doorward.door.store import Store
from doorward.errors import DoorwardError
from doorward.formats.encryption import MAX_MESSAGE_BYTES
from doorward.link.broker import Broker
from doorward.link.commands import CommandInbox
from doorward.link.locks import connect_lock
from doorward.link.newsroom import Newsroom
from doorward.link.speaker import Speaker
from doorward.link.systemd import Watchdog, notify
from doorward.link.topics import Display, Inbox, door_root
from doorward.link.updates import Updater
from doorward.media import Frame, Sound
from doorward.memory import TRIM_INTERVAL_S, return_spare_memory, share_one_heap
from doorward.settings.door import DoorSettings

log = logging.getLogger(__name__)


def run_door(settings: DoorSettings) -> NoReturn:
    share_one_heap()
    with ExitStack() as stack:
        settings.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.enter_context(only_daemon(settings.state))
        # First, so that the devices open while the models load.
        sensors = _open_sensors(settings, stack)
        clock = Clock(settings.clock)
        store = stack.enter_context(closing(Store(settings.state, settings.audit, clock)))
        identity = Identity(settings.state)
        key = identity.signing
        release, orders, site_link = _join_site(settings, store, identity, stack)
        broker = stack.enter_context(closing(Broker(settings.broker, door_root(settings.door))))
        inbox = Inbox(broker, settings)
        newsroom = Newsroom(broker, settings, store, release)
        watchdog = Watchdog()

        def heartbeat() -> None:
            # If reopening does not cure a hung camera, systemd restarts the service.
            if sensors.camera_alive:
                watchdog.feed()

        parts = Parts(
            settings=settings,
            clock=clock,
            store=store,
            gate=Gate(store, settings.throttle),
            release=release,
            sensors=sensors,
            requests=inbox,
            publisher=newsroom,
            panels=_open_panels(settings, broker, inbox, stack),
            lock=connect_lock(broker, settings.lock, key)
            if settings.lock and not settings.watch_only
            else None,
            heartbeat=heartbeat,
        )
        door = Door(parts, key, Remote(parts, orders, _film) if orders else None)
        store.write(
            "start", {"version": version("doorward"), "watch_only": settings.watch_only, **release.serials}
        )
        connections = [broker, *([site_link] if site_link else [])]
        for connection in connections:
            connection.start()
        notify("READY=1")
        log.info("Door %r is running, with %d people.", settings.door, len(release.roster.members))
        trim_due_s = 0.0
        while True:
            if time.monotonic() >= trim_due_s:
                trim_due_s = time.monotonic() + TRIM_INTERVAL_S
                return_spare_memory()
            for connection in connections:
                connection.tend()
            door.step()
            newsroom.tend()


@contextmanager
def only_daemon(state: Path) -> Iterator[None]:
    """Two daemons would each answer a trigger, and fight over the camera."""
    folder = os.open(state, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise DoorwardError(f"A daemon is already running with {state}. Stop it first.") from error
        yield
    finally:
        os.close(folder)


def _join_site(
    settings: DoorSettings, store: Store, identity: Identity, stack: ExitStack
) -> tuple[ActiveRelease, CommandInbox | None, Broker | None]:
    if settings.site is None:
        return FollowedRelease(settings, store), None, None
    log.info("This door's fingerprint is %s.", identity.public.fingerprint)
    release = PushedRelease(settings, store, settings.site.door_id)
    # A connection of its own, so that no unlock ever queues behind a download.
    link = Broker(settings.broker, door_root(settings.door), announce=False, max_bytes=MAX_MESSAGE_BYTES)
    stack.enter_context(closing(link))
    stack.enter_context(closing(Updater(link, settings.site, identity, release)))
    return release, CommandInbox(link, settings.site.door_id, identity, release.trust), link


def _film(items: list[Frame | Sound]) -> bytes:
    from doorward.capture.recording import write_video  # Only an enrolment needs the encoders.

    video = io.BytesIO()
    write_video(video, items, compressed=True)
    return video.getvalue()


def _open_sensors(settings: DoorSettings, stack: ExitStack) -> Sensors:
    if settings.replay:
        from doorward.capture.replay import ReplaySensors  # A real door has no use for the decoders.

        return ReplaySensors(settings.replay)
    return stack.enter_context(closing(LiveSensors(settings.camera, settings.microphone)))


def _open_panels(settings: DoorSettings, broker: Broker, inbox: Inbox, stack: ExitStack) -> list[Panel]:
    """The speaker comes first, so that the light and the digits appear just as listening starts."""
    panels: list[Panel] = (
        [Speaker(settings.speaker, settings.messages.prompt)] if settings.speaker.enabled else []
    )
    if settings.gpio.button is not None or settings.gpio.light is not None:
        from doorward.link import gpio

        if settings.gpio.button is not None:
            stack.enter_context(gpio.button(settings.gpio.button, lambda: inbox.offer("button")))
        if settings.gpio.light is not None:
            panels.append(stack.enter_context(closing(gpio.Light(settings.gpio.light))))
    return [*panels, Display(broker)]
