"""Detectors that hold their own working memory, and so cannot be shared between threads."""

import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Tool = TypeVar("Tool")


class Pool(Generic[Tool]):
    """One tool is made for each caller at a time, and kept."""

    def __init__(self, make: Callable[[], Tool]) -> None:
        self._make = make
        self._idle: queue.LifoQueue[Tool] = queue.LifoQueue()

    @contextmanager
    def borrowed(self) -> Iterator[Tool]:
        try:
            tool = self._idle.get_nowait()
        except queue.Empty:
            tool = self._make()
        yield tool
        self._idle.put(tool)
