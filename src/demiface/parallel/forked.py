"""Worker processes for the command's long batches. Threads lose a fifth of the time waiting for the GIL.

A fork shares the loaded networks and starts at once. It is safe only on Linux, and only in a program that
knows all its threads, so the library does not do it unasked.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Any

from demiface.errors import DemifaceError
from demiface.io import images
from demiface.parallel import workers

FEWEST_PHOTOS = 100
"""A shorter batch gains less than each process's own start costs."""
MOST_PROCESSES = 12
"""The command's own thread searches and prints, and can keep up with no more."""


class _Forks(ProcessPoolExecutor):
    shares_files = True

    def __init__(self) -> None:
        context = multiprocessing.get_context("fork")
        self.slots = min(workers.cores(), MOST_PROCESSES)
        super().__init__(self.slots, context, _begin, (context.Lock(),))


@contextmanager
def processes_for(photos: int) -> Iterator[Executor | None]:
    """An executor that forks at its first task, or None where threads are better or are all there is."""
    is_on_the_cpu = not os.environ.get("DEMIFACE_PROVIDERS")  # a GPU's context does not survive a fork
    if sys.platform != "linux" or photos < FEWEST_PHOTOS or workers.cores() < 2 or not is_on_the_cpu:
        yield None
        return
    try:
        pool = _Forks()
    except (OSError, NotImplementedError):  # some containers have no semaphores
        yield None
        return
    # OpenCV's own threads must be gone before the fork.
    with workers.one_for_each_core(), pool:
        try:
            yield pool
        except BrokenExecutor as error:
            raise DemifaceError(
                "worker_lost", "A worker process was killed, most likely for lack of memory."
            ) from error


def _begin(huge_decoding: Any) -> None:
    images.huge_decoding = huge_decoding
    # Ctrl-C reaches the whole group, and the progress bar belongs to the command.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    threading.Thread(target=_end_with_the_command, daemon=True).start()


def _end_with_the_command() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
