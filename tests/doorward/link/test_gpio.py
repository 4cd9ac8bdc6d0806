from contextlib import closing

import pytest

from doorward.errors import DoorwardError
from doorward.link.gpio import Light, button
from tests.broker_fixtures import wait_until


def test_a_press_triggers_once_and_starting_does_not(pins):
    presses = []
    with button(17, lambda: presses.append(1)):
        assert presses == []
        pins.pin(17).drive_low()
        pins.pin(17).drive_high()
    assert presses == [1]


@pytest.mark.parametrize(("opened", "flashes"), [(True, 2), (False, 6)])
def test_the_light_is_on_while_listening_then_flashes_and_goes_out(pins, opened, flashes):
    with closing(Light(27)) as light:
        pin = pins.pin(27)
        light.prompt(("1",), 1)
        assert pin.state
        light.result("", opened=opened)
        wait_until(lambda: [change.state for change in pin.states] == [0, *[1, 0] * flashes])


def test_a_pin_in_use_names_the_setting(pins):
    with closing(Light(27)), pytest.raises(DoorwardError, match=r"gpio\.light: cannot use GPIO 27"):
        Light(27)
