"""Giving freed memory back to the system. glibc keeps it, so a service would stay at its largest photo."""

import ctypes
import mmap
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

WORTH_GIVING_BACK = 48 * 2**20
"""Bytes of growth. Below that the next photo would only ask for the same pages again."""

_RESIDENT = Path("/proc/self/statm")
_least = 0


def give_back() -> None:
    """Quick unless the process has grown since the last time."""
    global _least
    if trim := _trim():
        if _resident() > _least + WORTH_GIVING_BACK:
            trim(0)
            _least = _resident()
        else:
            _least = min(_least, _resident())


@cache
def _trim() -> Callable[[int], int] | None:
    if sys.platform != "linux" or not _RESIDENT.exists():
        return None
    return getattr(ctypes.CDLL(None), "malloc_trim", None)


def _resident() -> int:
    return int(_RESIDENT.read_bytes().split()[1]) * mmap.PAGESIZE
