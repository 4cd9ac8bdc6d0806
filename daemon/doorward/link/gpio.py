"""The button, the light and the relay."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gpiozero

from doorward.errors import DoorwardError
from doorward.media import Words
from doorward.settings.door import ControllerSettings


@contextmanager
def _explained(setting: str, pin: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each pin library has errors of its own.
        raise DoorwardError(
            f"{setting}: cannot use GPIO {pin} ({error}). It needs a Raspberry Pi with python3-lgpio, "
            "a user in the group `gpio`, and a pin that nothing else uses."
        ) from error


@contextmanager
def button(pin: int, on_press: Callable[[], None]) -> Iterator[None]:
    """A push button between the pin and ground."""
    with _explained("gpio.button", pin):
        device = gpiozero.Button(pin, bounce_time=0.05)
    with device:
        device.when_pressed = on_press
        yield


class Light:
    """Steady while listening; slow flashes when the door opens, and quick ones when it does not."""

    def __init__(self, pin: int) -> None:
        with _explained("gpio.light", pin):
            self._led = gpiozero.LED(pin)

    def close(self) -> None:
        self._led.close()

    def prompt(self, words: Words, pace: float) -> None:
        self._led.on()

    def result(self, message: str, *, opened: bool) -> None:
        flash_s, count = (0.7, 2) if opened else (0.1, 6)
        self._led.blink(on_time=flash_s, off_time=flash_s, n=count)

    def alarms(self) -> set[str]:
        return set()


class Relay:
    """At rest from the moment that the pin is claimed, and again when it is closed."""

    def __init__(self, settings: ControllerSettings) -> None:
        self._open_s = settings.open_s
        with _explained("pin", settings.pin):
            self._output = gpiozero.DigitalOutputDevice(
                settings.pin, active_high=settings.active_high, initial_value=False
            )

    def pulse(self) -> None:
        self._output.blink(on_time=self._open_s, off_time=0, n=1)

    def close(self) -> None:
        self._output.off()
        self._output.close()
