"""Hands freed memory back to the system."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def give_back() -> None:
    """glibc keeps what a large photo took for the thread that freed it. Other C libraries need no call."""
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)
