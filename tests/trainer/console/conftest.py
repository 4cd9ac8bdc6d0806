import re

import pytest

from doorward.settings.door import BrokerSettings
from doorward_trainer.console.app import create_app
from doorward_trainer.console.desk import open_desk
from doorward_trainer.console.logins import Login, Logins
from doorward_trainer.fleet.login import use_broker
from tests.fleet.conftest import front, operator, plot, tracking_networks  # noqa: F401
from tests.trainer.console.browser import chromium, page  # noqa: F401

PASSWORD = "correct horse"


@pytest.fixture(scope="session")
def logins():
    return Logins(logins=(Login.new("Kim", PASSWORD), Login.new("Vi", PASSWORD, read_only=True)))


@pytest.fixture
def desk(operator, broker, logins):  # noqa: F811
    """Of a site with no door."""
    use_broker(operator.folder, BrokerSettings(port=broker.port))
    logins.write(operator.folder)
    with open_desk(operator.folder) as opened:
        opened.feed.wait_until_connected()
        yield opened


class Visit:
    """A browser without the browser."""

    def __init__(self, app):
        self.client = app.test_client()
        self.get, self.token = self.client.get, ""

    def log_in(self, name="Kim", password=PASSWORD):
        response = self.client.post("/login", data={"name": name, "password": password})
        if response.status_code == 303:
            self.token = re.search(r'name="token" value="(.*?)"', self.get("/").text)[1]
        return response

    def post(self, path, headers=None, **form):
        return self.client.post(path, data={"token": self.token} | form, headers=headers)


@pytest.fixture
def app(desk):
    return create_app(desk, ["localhost", "::1"], tls=False)


@pytest.fixture
def visit(app):
    return Visit(app)
