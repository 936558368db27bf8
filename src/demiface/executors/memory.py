"""Returns freed memory to the operating system.

glibc keeps freed memory, so a long-running process would stay as large as its largest photo made it.
"""

import ctypes
import mmap
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

WORTH_GIVING_BACK = 48 * 2**20
"""Growth in bytes. Returning less is not worth the time, because the next photo needs the same pages."""

_RESIDENT = Path("/proc/self/statm")
_smallest_size = 0


def give_back() -> None:
    """Return freed memory if the process has grown by WORTH_GIVING_BACK since memory was last returned."""
    global _smallest_size
    if trim := _trim():
        size = _resident()
        if size > _smallest_size + WORTH_GIVING_BACK:
            trim(0)
            _smallest_size = _resident()
        else:
            _smallest_size = min(_smallest_size, size)


@cache
def _trim() -> Callable[[int], int] | None:
    """glibc's `malloc_trim`. Other C libraries return memory without being asked."""
    if sys.platform != "linux" or not _RESIDENT.exists():
        return None
    return getattr(ctypes.CDLL(None), "malloc_trim", None)


def _resident() -> int:
    return int(_RESIDENT.read_bytes().split()[1]) * mmap.PAGESIZE
