"""Work spread over the processor's cores, with a progress bar."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], label: str) -> list[Result]:
    """Apply `function` in worker processes, in order. `LOKY_MAX_CPU_COUNT` limits their number."""
    results = Parallel(n_jobs=-1, return_as="generator")(delayed(function)(item) for item in items)
    return list(tqdm(results, desc=label, total=len(items), disable=None))
