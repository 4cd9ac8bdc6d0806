"""The system's Chromium, driven by Playwright."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.broker_fixtures import PATIENCE_S

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # One name stands for a page whose owner points it at the console. No other name resolves.
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@pytest.fixture(scope="module")
def chromium(require):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program, "needs Chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(chromium):
    """It agrees to every question, and lists its requests and its scripts' and policies' faults."""
    with chromium.new_context() as context:
        tab = context.new_page()
        tab.set_default_timeout(PATIENCE_S * 1000)
        tab.asked, tab.fetched, tab.faults = [], [], []
        tab.on("dialog", lambda dialog: (tab.asked.append(dialog.message), dialog.accept()))
        tab.on("request", lambda request: tab.fetched.append(request.url))
        tab.on("pageerror", lambda error: tab.faults.append(error))
        tab.on("console", lambda line: "Content Security" in line.text and tab.faults.append(line.text))
        yield tab


def log_in(page, url, name, password):
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


def press(page, label):
    with page.expect_navigation():
        page.get_by_role("button", name=label, exact=True).first.click()


def follow(page, label):
    with page.expect_navigation():
        page.get_by_role("link", name=label, exact=True).first.click()
