import numpy as np
import pytest

from doorward.door.listening import listen
from doorward.door.reports import message
from doorward.media import Sound
from doorward.reasons import Reason
from doorward.settings.door import Messages


class Speaker:
    """Seems to have finished from each span's start to its end."""

    def __init__(self, starts_s, *finished):
        self._starts_s, self._finished = starts_s, finished

    def push(self, item):
        time_s = item.time_s - 1000
        self.speaking_started = time_s >= self._starts_s
        self.answered = any(start <= time_s < end for start, end in self._finished)


@pytest.mark.parametrize(
    ("speaker", "pace", "ends_s"),
    [
        (Speaker(1, (3, 99)), 1, 3),
        (Speaker(99), 1, 5),
        (Speaker(99), 2, 10),
        (Speaker(1), 1, 10),
        (Speaker(1, (3, 4), (6, 99)), 2, 7.5),  # The pause between two digits is waited out.
    ],
)
def test_listening_ends_by_the_items_own_clock(speaker, pace, ends_s):
    captured = ((step / 32, Sound(1000 + step / 32, np.zeros(500))) for step in range(3200))
    assert listen(captured, speaker, pace, lambda: None) == pytest.approx(ends_s, abs=0.04)


def test_the_visitor_is_not_told_which_part_of_the_evidence_fell_short():
    short = "not-enrolled wrong-digits not-live no-match face-mismatch voice-mismatch ambiguous"
    assert {message(Messages(), Reason(reason)) for reason in short.split()} == {Messages().try_again}
    assert [reason for reason in Reason if message(Messages(), reason) == "Welcome."] == [Reason.GRANTED]
