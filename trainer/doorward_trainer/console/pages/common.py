"""What the pages share."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import current_app

from doorward.errors import DoorwardError
from doorward_trainer.console.desk import Desk
from doorward_trainer.console.guard import current_session


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def operator() -> str:
    return current_session().login.name


def tell(text: str, tone: str = "good") -> None:
    """Show this on the next page."""
    current_session().notices.append((tone, text))


@contextmanager
def telling_faults() -> Iterator[None]:
    try:
        yield
    except DoorwardError as error:
        tell(str(error), "bad")
