"""Work on photos, spread over any executor: in input order, and in bounded memory."""

from __future__ import annotations

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeAlias, TypeVar, cast

import cv2
from threadpoolctl import ThreadpoolController

from demiface.errors import PhotoError
from demiface.executors import memory
from demiface.io.sources import Source
from demiface.types import Problem

T = TypeVar("T")
Item = TypeVar("Item")
Task: TypeAlias = tuple[Item, Callable[[Item], T]]
"""An item, such as a Source, and a picklable function of it."""

_lock = threading.RLock()  # the collector may end an abandoned batch at any moment
_restore = ExitStack()
_batches = 0


@cache
def cores() -> int:
    """OpenCV's count, which heeds a container's quota."""
    return max(1, cv2.getNumberOfCPUs())


def in_order(
    tasks: Iterable[Task[Item, T]], executor: Executor | None = None
) -> Iterator[tuple[Item, T | Problem]]:
    """Each item with what its function gave, or with the Problem if that raised PhotoError.

    Without an executor a batch has a thread for each core, and a lone item runs in the caller's thread.
    """
    try:
        yield from _in_order(iter(tasks), executor)
    finally:
        memory.give_back()


def _in_order(
    tasks: Iterator[Task[Item, T]], executor: Executor | None
) -> Iterator[tuple[Item, T | Problem]]:
    if executor is not None:
        yield from _windowed(tasks, executor, getattr(executor, "slots", cores()))
        return
    first = list(itertools.islice(tasks, 2))
    if len(first) == 2:
        with one_for_each_core() as pool:
            yield from _windowed(itertools.chain(first, tasks), pool, cores())
    elif first:
        yield _outcome(first[0][0], _submit(first[0], None))


def each(
    function: Callable[[Item], T], items: Iterable[Item], executor: Executor | None = None
) -> Iterator[T | Problem]:
    """`in_order`, with one function for all."""
    return (outcome for _, outcome in in_order(((item, function) for item in items), executor))


@contextmanager
def one_for_each_core() -> Iterator[ThreadPoolExecutor]:
    """A worker a core beats threads inside OpenCV and BLAS, which are held to one meanwhile.

    Their settings belong to the whole process, so the last batch to end puts them back.
    """
    global _batches
    with _lock:
        if _batches == 0:
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            _restore.enter_context(ThreadpoolController().limit(limits=1, user_api="blas"))
        _batches += 1
        pool = _pool(os.getpid())
    try:
        yield pool
    finally:
        with _lock:
            _batches -= 1
            if _batches == 0:
                _restore.close()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since each thread loads its own networks; by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="demiface")


def _windowed(
    tasks: Iterator[Task[Item, T]], executor: Executor, slots: int
) -> Iterator[tuple[Item, T | Problem]]:
    waiting: deque[tuple[Item, Future[T]]] = deque()
    try:
        for task in tasks:
            waiting.append((task[0], _submit(task, executor)))
            while waiting and (len(waiting) >= 4 * slots or waiting[0][1].done()):
                yield _outcome(*waiting.popleft())
        while waiting:
            yield _outcome(*waiting.popleft())
    finally:
        for _, future in waiting:
            future.cancel()


def _submit(task: Task[Item, T], executor: Executor | None) -> Future[T]:
    item, function = task
    done: Future[T] = Future()
    try:
        if executor is not None:
            if isinstance(item, Source) and not isinstance(executor, ThreadPoolExecutor):
                item = cast(Item, item.portable())
            return executor.submit(function, item)
        done.set_result(function(item))
    except PhotoError as error:
        done.set_exception(error)
    return done


def _outcome(item: Item, future: Future[T]) -> tuple[Item, T | Problem]:
    try:
        return item, future.result()
    except PhotoError as error:
        return item, Problem(error.code, error.message)
