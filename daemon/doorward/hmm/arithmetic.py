"""The two ways to join paths, the best one and all together, and the step through one state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorward.arrays import Floats

# With emissions no lower than this, a quarter of an hour of frames cannot overflow.
LOWEST_EMISSION = -1e7
# A float64 holds e to plus or minus this power, with room for sums.
_LOG_RANGE = 690.0
_CLEARANCE = 20.0
_WORTH_SHIFTING = 1500  # numbers


@dataclass(frozen=True)
class Arithmetic:
    """How paths are joined, and the numbers that scores are held in meanwhile."""

    join: np.ufunc
    accumulate: Callable[[NDArray[Any]], object]  # joins along the last axis, in place
    dtype: type[np.int64] | type[np.float64]
    units_per_nat: float
    impossible: float

    def from_nats(self, scores: Floats) -> NDArray[Any]:
        return (scores * self.units_per_nat).astype(self.dtype)

    def to_nats(self, scores: NDArray[Any]) -> Floats:
        return np.where(scores > self.impossible / 2, scores / self.units_per_nat, -np.inf)

    def running_sums(self, log_emissions: Floats, log_stay: Floats | None = None) -> NDArray[Any]:
        """(..., frames + 1): the score of staying for so many frames, up to a constant."""
        if not log_emissions.min(initial=0) >= LOWEST_EMISSION:
            log_emissions = np.fmax(log_emissions, LOWEST_EMISSION)
        steps = np.empty((*log_emissions.shape[:-1], log_emissions.shape[-1] + 1), self.dtype)
        steps[..., 0] = 0
        steps[..., 1:] = log_emissions * self.units_per_nat
        if log_stay is not None:
            steps += self.from_nats(log_stay)
        return np.add.accumulate(steps, axis=-1)

    def cross(self, entries: NDArray[Any], exits: NDArray[Any]) -> None:
        """One state, in place. `entries` come less its running sums, and `exits` start as those sums."""
        self.accumulate(entries)
        # Adding the flattened rows one place apart is much quicker than adding slices of them.
        later = exits.ravel()[1:]
        later += entries.ravel()[:-1]
        exits[..., 0] = self.impossible


def _accumulate_maxima(scores: NDArray[Any]) -> None:
    np.fmax.accumulate(scores, -1, None, scores)


def _accumulate_logs(logs: Floats) -> None:
    """As `logaddexp.accumulate`, which is slow and so is kept for rows that span more than a float can."""
    if logs.size < _WORTH_SHIFTING:
        np.logaddexp.accumulate(logs, -1, None, logs)
        return
    rows = logs.reshape(-1, logs.shape[-1])
    # Each row's first possible score goes near the bottom of the range, far above the impossible ones.
    firsts = rows[np.arange(len(rows)), (rows > -np.inf).argmax(axis=1), None]
    shifts = np.fmax(firsts, np.finfo(rows.dtype).min) + (_LOG_RANGE - 2 * _CLEARANCE)
    terms = np.subtract(rows, shifts).clip(-_LOG_RANGE, _LOG_RANGE)
    sums = np.log(np.exp(terms, out=terms).cumsum(axis=1), out=terms)
    too_wide = sums[:, -1] > _LOG_RANGE - 1
    exact = np.logaddexp.accumulate(rows[too_wide], axis=1)
    np.add(sums, shifts, out=rows)
    rows[sums < _CLEARANCE - _LOG_RANGE] = -np.inf
    rows[too_wide] = exact


# Viterbi runs in fixed point, since numpy's running sums and maxima are several times as fast on integers.
BEST = Arithmetic(np.maximum, _accumulate_maxima, np.int64, 2.0**20, -(2**61))
ALL = Arithmetic(np.logaddexp, _accumulate_logs, np.float64, 1.0, -np.inf)
