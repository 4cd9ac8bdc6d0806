"""Recording a person for enrolment, with the camera and microphone that will later judge them."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from doorward.door import reports
from doorward.door.attempt import Parts
from doorward.door.listening import ANSWER_WITHIN_S, listen
from doorward.door.ports import Captured, Order
from doorward.errors import DoorwardError
from doorward.media import Frame, Sound, Words
from doorward.reasons import ADVICE, Reason

if TYPE_CHECKING:
    from doorward.verify.verifier import Verifier

TRIES = 4

Film = Callable[[list[Frame | Sound]], bytes]


def advice(reason: Reason) -> str:
    return ADVICE.get(reason, f"it cannot be used ({reason})")


def hear_take(
    verifier: "Verifier", captured: Iterable[Captured], words: Words, pace: float, on_item: Callable[[], None]
) -> tuple[list[Frame | Sound], Reason | None]:
    """One answer, and why it is not good enough to enrol."""
    take, items = verifier.start(words), list[Frame | Sound]()

    def keeping() -> Iterator[Captured]:
        for each in captured:
            items.append(each[1])
            yield each

    listen(keeping(), take, pace, on_item)
    [problem] = verifier.enrolment_problems([take.finish()])
    return items, problem


def too_many_tries(name: str) -> DoorwardError:
    return DoorwardError(
        f"Nothing was enrolled: {TRIES} tries at {name} failed. Follow the advice, and start again."
    )


class Sitting:
    """Only takes that pass leave the door, and none touches its disk."""

    def __init__(self, parts: Parts, order: Order, film: Film, on_item: Callable[[], None]) -> None:
        self._parts = parts
        self._order = order
        self._film = film
        self._on_item = on_item
        self._pace = max(order.command.pace, parts.settings.pace)

    def run(self) -> None:
        parts, prompts = self._parts, self._order.command.prompts
        verifier = parts.release.verifier
        parts.sensors.wait_until_ready()
        parts.store.write("enrol", {"by": self._order.by})
        self._say(parts.settings.messages.enrol_start, good=True)
        # Each take is compressed while the next is said. Raw frames are large, so only one may wait.
        with ThreadPoolExecutor(1) as editor:
            sending: Future[None] | None = None
            for number, words in enumerate(prompts, 1):
                items = self._good_take(verifier, words, f"take {number} of {len(prompts)}")
                if sending:
                    sending.result()
                sending = editor.submit(self._send, items)
            self._say(parts.settings.messages.enrol_done, good=True)
            if sending:
                sending.result()

    def _good_take(self, verifier: "Verifier", words: Words, name: str) -> list[Frame | Sound]:
        parts, messages = self._parts, self._parts.settings.messages
        for _ in range(TRIES):
            take_id = secrets.token_hex(8)
            self._order.reply("note", f"{name.capitalize()}. Say:   {'  '.join(words)}".encode())
            for panel in parts.panels:
                panel.prompt(words, self._pace)
            with parts.sensors.listening(take_id) as captured:
                within_s = ANSWER_WITHIN_S * self._pace
                parts.publisher.event(
                    "prompt", {"attempt": take_id, "digits": words, "answer_within_s": within_s}
                )
                items, problem = hear_take(verifier, captured, words, self._pace, self._on_item)
            if problem is None:
                return items
            self._order.reply("note", f"  Not usable: {advice(problem)}.".encode())
            message = reports.message(messages, problem)
            self._say(messages.enrol_again if message == messages.try_again else message, good=False)
        raise too_many_tries(name)

    def _send(self, items: list[Frame | Sound]) -> None:
        self._order.reply("item", self._film(items))

    def _say(self, message: str, *, good: bool) -> None:
        for panel in reversed(self._parts.panels):
            panel.result(message, opened=good)
