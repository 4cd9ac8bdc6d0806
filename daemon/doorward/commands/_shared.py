"""What several commands need."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorward.command_line import user_name
from doorward.errors import DoorwardError

if TYPE_CHECKING:
    from doorward.door.store import Store
    from doorward.settings.door import DoorSettings

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="/etc/doorward/door.toml",
    show_default=True,
    help="The door's settings.",
)


def read_settings(config: Path) -> "DoorSettings":
    from doorward.settings.door import DoorSettings

    return DoorSettings.read(config)


@contextmanager
def existing_store(settings: "DoorSettings") -> Iterator["Store"]:
    """Only the daemon makes the store, or its files could get an owner that the daemon cannot write as."""
    from doorward.door.clock import Clock
    from doorward.door.store import STORE_FILE, Store

    if not (settings.state / STORE_FILE).exists():
        raise DoorwardError(
            f"{settings.state} has no {STORE_FILE} yet. Start the daemon once, or check `state`."
        )
    with closing(Store(settings.state, settings.audit, Clock(settings.clock))) as store:
        yield store


def operator() -> str:
    """Who ran this command, for the audit log."""
    return f"local:{user_name()}"


def become_service() -> None:
    """Log to standard error, and unwind cleanly when asked to stop."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
