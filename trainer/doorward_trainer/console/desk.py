"""All that the console knows and can do, apart from the web."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.link.late import late_news
from doorward_trainer.console.feed import Feed, Heard
from doorward_trainer.console.live import SHOWN_ATTEMPTS, Live
from doorward_trainer.console.site_view import SiteView
from doorward_trainer.fleet.login import operator_login
from doorward_trainer.fleet.session import Fleet, connect
from doorward_trainer.records.changes import recording
from doorward_trainer.records.copy import AuditCopy
from doorward_trainer.records.fetching import fetch_records
from doorward_trainer.records.search import Search, find
from doorward_trainer.records.trends import Trend, trends
from doorward_trainer.site.folder import KEY_FILE, Site, open_site, read_keys
from doorward_trainer.site.keys import SiteKeys

# Doors are asked for their records whenever they have news, and all of them this often.
FETCH_ALL_S = 300.0
_FETCH_PAUSE_S = 0.5

log = logging.getLogger(__name__)


class Desk:
    """Get one from `open_desk`."""

    def __init__(self, folder: Path, passphrase: Callable[[], str], fleet: Fleet) -> None:
        self.site = SiteView(folder)
        self.fleet = fleet
        self.copy = AuditCopy(folder)
        self.live = Live()
        self.fetch_faults: dict[str, str] = {}
        self._passphrase = passphrase
        self._keys_at = lru_cache(maxsize=1)(lambda _stamp: read_keys(folder, passphrase))
        self._changing = threading.Lock()
        self._have_news: set[str] = set()
        self._closed = threading.Event()
        self.keys()
        self._recall()
        self.feed = Feed(operator_login(folder), self._hear, self.live.set_fault)
        threading.Thread(target=self._keep_fetching, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.feed.close()

    def keys(self) -> SiteKeys:
        return self._keys_at((self.site.folder / KEY_FILE).stat().st_mtime_ns)

    def trends(self) -> dict[str, Trend]:
        return trends(self.copy, self.site.now().state)

    @contextmanager
    def changing(self, by: str) -> Iterator[Site]:
        """Hold the site for one change, and then offer it to the doors."""
        with self._changing, open_site(self.site.folder, self._passphrase) as site, recording(site, by):
            yield site
            try:
                if site.state.doors:
                    self.fleet.publish(site)
            except DoorwardError as error:
                raise NotPushedError(
                    f"The site has changed, but the doors have not been told. {error} See Rollout."
                ) from error

    def _hear(self, heard: Heard) -> None:
        self.live.hear(heard)
        if heard.topic not in ("health", "prompt") and heard.door in self.site.now().state.doors:
            self._have_news.add(heard.door)

    def _keep_fetching(self) -> None:
        all_due_s = 0.0
        while not self._closed.wait(_FETCH_PAUSE_S):
            try:
                if everything := time.monotonic() >= all_due_s:
                    all_due_s = time.monotonic() + FETCH_ALL_S
                    self._have_news.update(self.site.now().state.doors)
                self._fetch()
                if everything:
                    self.trends()  # Keeps the first scores that are about to expire.
                    self.copy.prune()
            except Exception:
                if not self._closed.is_set():
                    log.exception("The audit records were not fetched.")

    def _fetch(self) -> None:
        # A door answers between attempts, and says so when it is free again.
        free = {
            name
            for name, door in self.live.doors().items()
            if door.online and door.state and door.state.state not in ("listening", "enrolling")
        }
        if doors := self._have_news & free:
            self._have_news -= doors
            faults = fetch_records(self.copy, self.fleet, self.keys(), doors, "console")
            self.fetch_faults = {
                door: fault for door, fault in self.fetch_faults.items() if door not in doors
            } | faults
            self._recall()

    def _recall(self) -> None:
        """Show the attempts from before the console started, or from an outage."""
        state = self.site.now().state
        for record in find(self.copy, state, Search(kind="decisions"), limit=SHOWN_ATTEMPTS):
            for each in reversed(list(find(self.copy, state, Search(attempt=record.attempt)))):
                if news := late_news(each.body):
                    self.live.hear(Heard(datetime.now(UTC), each.door, f"late/{each.event}", news, False))


class NotPushedError(DoorwardError):
    pass


@contextmanager
def open_desk(folder: Path, passphrase: Callable[[], str] = str) -> Iterator[Desk]:
    with connect(folder) as fleet, closing(Desk(folder, passphrase, fleet)) as desk:
        yield desk
