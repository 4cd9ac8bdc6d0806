"""Giving freed memory back to the system. Without glibc, these do nothing."""

import ctypes

TRIM_INTERVAL_S = 5.0

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before any thread starts. The end of a thread's own heap cannot be trimmed."""
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def return_spare_memory() -> None:
    """An update or an attempt frees tens of megabytes among what is kept, which glibc would hold for good."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
