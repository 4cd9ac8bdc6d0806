"""Giving freed memory back to the system."""

import ctypes


def return_spare_memory() -> None:
    """Loading a release frees tens of megabytes among what it keeps, and glibc would hold them for good."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
