import random
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from doorward.door.gate import Gate
from doorward.door.prompts import REMEMBERED_PROMPTS, fresh_prompt
from doorward.door.throttle import Throttle
from doorward.settings.door import ThrottleSettings

DEFAULT = ThrottleSettings()


def fail(throttle):
    return throttle.after(throttle.wait_s, DEFAULT).prompted(DEFAULT).failed(DEFAULT)


def test_three_failures_are_free_then_the_door_slows_and_then_pauses():
    throttle, waits = Throttle(), []
    while not throttle.paused:
        throttle = fail(throttle)
        waits.append(round(throttle.wait_s))
    assert waits == [0, 0, 0, 5, 10, 20, 30, 300]
    assert not throttle.after(300, DEFAULT).paused
    assert fail(throttle.after(6 * 3600, DEFAULT)).wait_s == 0


@given(st.lists(st.integers(0, 2), min_size=20, max_size=20))
def test_twenty_residents_who_each_need_up_to_three_tries_never_wait(retries):
    throttle = Throttle()
    for count in retries:
        for _ in range(count):
            throttle = fail(throttle)
            assert throttle.wait_s == 0
        throttle = throttle.prompted(DEFAULT).admitted()


def test_twenty_residents_who_fail_one_try_in_five_never_cause_a_pause():
    chance = random.Random(1)
    for _ in range(500):
        throttle = Throttle()
        for _ in range(20):
            while chance.random() < 0.2:
                throttle = fail(throttle)
                assert not throttle.paused
            throttle = throttle.prompted(DEFAULT).admitted()


@given(st.floats(0, 400), st.booleans())
def test_no_rhythm_of_fishing_or_guessing_gets_over_310_prompts_a_day(patience_s, answers):
    throttle, clock_s, prompts = Throttle(), 0.0, 0
    while clock_s < 86_400:
        throttle = throttle.prompted(DEFAULT)
        throttle = throttle.failed(DEFAULT) if answers else throttle.unanswered(DEFAULT)
        assert throttle.wait_s <= DEFAULT.pause_s
        gap_s = max(throttle.wait_s, patience_s)
        throttle, clock_s, prompts = throttle.after(gap_s, DEFAULT), clock_s + gap_s, prompts + 1
    assert prompts <= 310


def test_someone_whose_pass_has_expired_costs_nothing_and_earns_no_guesses():
    gate = Gate(SimpleNamespace(note=lambda _: None), DEFAULT)

    def visit(*, recognised):
        gate.draw_prompt()
        gate.settle(granted=False, recognised=recognised, answered=True)

    for _ in range(20):
        visit(recognised=True)
    assert gate.throttle.wait_s == 0
    for _ in range(8):
        visit(recognised=True)
        visit(recognised=False)
    assert gate.throttle.paused


def test_a_clock_set_back_does_not_lengthen_a_pause():
    assert Throttle(8, 1e9, True).after(-1e9, DEFAULT) == Throttle(8, 300, True)


def test_prompts_use_every_digit_and_stay_clear_of_recent_ones():
    prompts = []
    for _ in range(1000):
        words = fresh_prompt(prompts)
        distances = [sum(map(str.__ne__, words, old)) for old in prompts[-REMEMBERED_PROMPTS:]]
        assert min(distances, default=4) >= 2
        assert distances[-1:] in ([], [3], [4])
        prompts.append(words)
    assert all(set(place) == set("0123456789") for place in zip(*prompts, strict=True))
