"""Limits the threads inside OpenCV and BLAS while demiface runs a worker thread on every core."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import cv2
from threadpoolctl import threadpool_limits

# It is re-entrant because the garbage collector may close an abandoned batch while this lock is held.
_lock = threading.RLock()
_restore = ExitStack()
_users = 0


@cache
def cores() -> int:
    """The number of usable cores. OpenCV's count respects a container's CPU quota."""
    return max(1, cv2.getNumberOfCPUs())


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Hold OpenCV and BLAS to one thread each, so that they do not compete with the workers.

    The settings belong to the whole process, so they are restored when the last caller leaves.
    """
    global _users
    with _lock:
        if _users == 0:
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            _restore.enter_context(threadpool_limits(1, "blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _restore.close()
