"""When to stop listening for an answer."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from doorward.door.ports import Captured

if TYPE_CHECKING:
    from doorward.verify.take import Take

START_WITHIN_S = 5.0
ANSWER_WITHIN_S = 10.0
# A slow speaker's pause between digits can sound like the end of the answer.
_LINGER_S = 1.5


def listen(
    captured: Iterable[Captured], take: "Take", pace: float, on_item: Callable[[], None]
) -> float | None:
    """Feed `take` until the answer ends or is overdue. Returns when the last item was captured.

    Time is read from the items, so a backlog delays the decision but does not shorten the answer.
    """
    captured_s = start_s = answered_s = None
    for captured_s, item in captured:  # noqa: B007
        take.push(item)
        on_item()
        start_s = item.time_s if start_s is None else start_s
        elapsed_s = item.time_s - start_s
        if not take.answered:
            answered_s = None
        elif answered_s is None:
            answered_s = elapsed_s
        if answered_s is not None and elapsed_s >= answered_s + _LINGER_S * (pace - 1):
            break
        if elapsed_s > pace * (ANSWER_WITHIN_S if take.speaking_started else START_WITHIN_S):
            break
    return captured_s
