from contextlib import ExitStack, closing

import gpiozero
import pytest
from gpiozero.pins.mock import MockFactory

from doorward.link.broker import Broker
from doorward.settings.door import BrokerSettings
from tests.broker_fixtures import PATIENCE_S


@pytest.fixture
def connect(broker):
    """Return a connection, and what `build` made of it before it started."""
    with ExitStack() as stack:

        def connected(build=lambda link: None, root="doorward/v1/front"):
            link = stack.enter_context(closing(Broker(BrokerSettings(port=broker.port), root)))
            built = build(link)
            link.start()
            link.wait_until_connected(PATIENCE_S)
            return link, built

        yield connected


@pytest.fixture
def pins(monkeypatch):
    with closing(MockFactory()) as factory:
        monkeypatch.setattr(gpiozero.Device, "pin_factory", factory)
        yield factory
