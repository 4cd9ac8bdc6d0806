"""Failures slow the door down and then pause it. Pure: the time is passed in."""

from dataclasses import dataclass, replace
from typing import Self

from doorward.settings.door import ThrottleSettings

# Every prompt is charged when it is given, so that neither silence nor a power cut makes fishing free.
PROMPT_STRIKES = 0.5
ANSWER_STRIKES = 0.5
# By each entry. Not all of them, or every resident who came home would give a guesser a fresh start.
FORGIVEN_STRIKES = 2.0
FIRST_WAIT_S = 5.0
LONGEST_WAIT_S = 30.0


@dataclass(frozen=True)
class Throttle:
    strikes: float = 0.0
    wait_s: float = 0.0  # until the next prompt
    paused: bool = False  # the wait is a pause, in which triggers are refused and not held

    def after(self, elapsed_s: float, settings: ThrottleSettings) -> Self:
        """One prompt's charge fades in the time of one pause, which so bounds the long-run rate."""
        elapsed_s = max(elapsed_s, 0.0)
        wait_s = max(min(self.wait_s, settings.pause_s) - elapsed_s, 0.0)
        strikes = max(self.strikes - PROMPT_STRIKES * elapsed_s / settings.pause_s, 0.0)
        return replace(self, strikes=strikes, wait_s=wait_s, paused=self.paused and wait_s > 0)

    def prompted(self, settings: ThrottleSettings) -> Self:
        return self._with(self.strikes + PROMPT_STRIKES, settings)

    def failed(self, settings: ThrottleSettings) -> Self:
        return self._with(self.strikes + ANSWER_STRIKES, settings)

    def unanswered(self, settings: ThrottleSettings) -> Self:
        """Start the wait afresh, since the attempt itself took time."""
        return self._with(self.strikes, settings)

    def turned_away(self, settings: ThrottleSettings) -> Self:
        """Recognised, but refused. That forgives nothing, or an expired pass would buy endless guesses."""
        return self._with(max(self.strikes - PROMPT_STRIKES, 0.0), settings)

    def admitted(self) -> Self:
        strikes = max(self.strikes - PROMPT_STRIKES - FORGIVEN_STRIKES, 0.0)
        return replace(self, strikes=strikes, wait_s=0.0, paused=False)

    def _with(self, strikes: float, settings: ThrottleSettings) -> Self:
        strikes = min(strikes, settings.pause_after)
        # Strikes fade between attempts, so the count that they reach is a little short of a whole number.
        if strikes > settings.pause_after - PROMPT_STRIKES:
            return replace(self, strikes=strikes, wait_s=settings.pause_s, paused=True)
        excess = strikes - settings.free_failures
        wait_s = (
            min(FIRST_WAIT_S * 2 ** (excess - 1), LONGEST_WAIT_S, settings.pause_s) if excess > 0 else 0.0
        )
        return replace(self, strikes=strikes, wait_s=wait_s, paused=False)
