"""Whether the door will prompt now: the inhibit switch and the throttle, kept across restarts."""

import secrets
import time
from dataclasses import asdict

from doorward.door.prompts import REMEMBERED_PROMPTS, fresh_prompt
from doorward.door.store import Store
from doorward.door.throttle import Throttle
from doorward.media import Words
from doorward.settings.door import ThrottleSettings

# Bounds the disk writes that a flapping switch can cause. Inhibiting is never delayed.
_RELEASE_DELAY_S = 2.0


def set_inhibit(store: Store, inhibited: bool, *, by: str) -> None:
    store.write("inhibit", {"inhibited": inhibited, "by": by}, {"inhibited": inhibited})


def clear_pause(store: Store, *, by: str) -> None:
    """A running daemon sees the note change, and forgets its strikes."""
    store.write("resume", {"by": by}, {"resumed": secrets.token_hex(8)})


class Gate:
    def __init__(self, store: Store, settings: ThrottleSettings) -> None:
        self._store = store
        self._settings = settings
        saved = store.note("gate") or {"throttle": {}, "time_s": 0.0, "prompts": [], "resumed": None}
        # A clock that is late after a power cut only credits less time.
        self._set(Throttle(**saved["throttle"]).after(time.time() - saved["time_s"], settings))
        self._prompts: list[Words] = [tuple(words) for words in saved["prompts"]]
        self._resumed = saved["resumed"]
        self._wish: bool | None = None
        self._may_release_s = 0.0
        self.inhibited = bool(store.note("inhibited"))

    @property
    def throttle(self) -> Throttle:
        return self._throttle.after(time.monotonic() - self._since_s, self._settings)

    def refresh(self, inhibit: bool | None) -> None:
        """Take in the local commands, and any request from the network to move the inhibit switch."""
        self._wish = self._wish if inhibit is None else inhibit
        if (resumed := self._store.note("resumed")) != self._resumed:
            self._resumed = resumed
            self._set(Throttle())
        self.inhibited = bool(self._store.note("inhibited"))
        if self._wish is not None and self._wish != self.inhibited:
            if not self._wish and time.monotonic() < self._may_release_s:
                return
            set_inhibit(self._store, self._wish, by="mqtt")
            self.inhibited = self._wish
            self._may_release_s = time.monotonic() + _RELEASE_DELAY_S
        self._wish = None

    def draw_prompt(self) -> Words:
        words = fresh_prompt(self._prompts)
        self._prompts = [*self._prompts, words][-REMEMBERED_PROMPTS:]
        self._set(self.throttle.prompted(self._settings))
        return words

    def settle(self, *, granted: bool, recognised: bool, answered: bool) -> None:
        # The attempt's own time fades nothing, or dawdling would be a way to stay short of a pause.
        throttle = self._throttle
        if granted:
            self._set(throttle.admitted())
        elif recognised:
            self._set(throttle.turned_away(self._settings))
        else:
            self._set(throttle.failed(self._settings) if answered else throttle.unanswered(self._settings))

    def notes(self) -> dict[str, object]:
        """What to store with each record of an attempt."""
        saved = {"throttle": asdict(self.throttle), "prompts": self._prompts, "resumed": self._resumed}
        return {"gate": saved | {"time_s": time.time()}}

    def _set(self, throttle: Throttle) -> None:
        self._throttle, self._since_s = throttle, time.monotonic()
