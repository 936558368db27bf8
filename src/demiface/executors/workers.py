"""Runs tasks on any executor, and gives their results in input order with few tasks in memory at once."""

from __future__ import annotations

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias, TypeVar, cast

from demiface.errors import PhotoError
from demiface.executors import memory
from demiface.io.sources import Source
from demiface.models.threads import cores as cores
from demiface.models.threads import single_threaded_libraries
from demiface.types import Problem

T = TypeVar("T")
Item = TypeVar("Item")
Task: TypeAlias = tuple[Item, Callable[[Item], T]]
"""An item, such as a Source, and a picklable function to call with it."""

TASKS_PER_WORKER = 4
"""How many tasks are submitted ahead for each worker."""


def in_order(
    tasks: Iterable[Task[Item, T]], executor: Executor | None = None
) -> Iterator[tuple[Item, T | Problem]]:
    """Yield each item with its function's result, or with a Problem if the function raised PhotoError.

    Without an executor, several tasks run on one thread for each core, and a single task runs in the
    caller's thread.
    """
    try:
        yield from _in_order(iter(tasks), executor)
    finally:
        memory.give_back()


def _in_order(
    tasks: Iterator[Task[Item, T]], executor: Executor | None
) -> Iterator[tuple[Item, T | Problem]]:
    if executor is not None:
        yield from _submitted_ahead(tasks, executor, getattr(executor, "slots", cores()))
        return
    first = list(itertools.islice(tasks, 2))
    if len(first) == 2:
        with one_for_each_core() as pool:
            yield from _submitted_ahead(itertools.chain(first, tasks), pool, cores())
    elif first:
        yield _outcome(first[0][0], _submit(first[0], None))


def each(
    function: Callable[[Item], T], items: Iterable[Item], executor: Executor | None = None
) -> Iterator[T | Problem]:
    """Like `in_order`, but with the same function for every item, and yielding only the results."""
    return (outcome for _, outcome in in_order(((item, function) for item in items), executor))


@contextmanager
def one_for_each_core() -> Iterator[ThreadPoolExecutor]:
    """The shared pool, which has one thread for each core. OpenCV and BLAS use one thread meanwhile."""
    with single_threaded_libraries():
        yield _pool(os.getpid())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Cached by process id, because a forked process does not inherit its parent's threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="demiface")


def _submitted_ahead(
    tasks: Iterator[Task[Item, T]], executor: Executor, slots: int
) -> Iterator[tuple[Item, T | Problem]]:
    waiting: deque[tuple[Item, Future[T]]] = deque()
    try:
        for task in tasks:
            waiting.append((task[0], _submit(task, executor)))
            while waiting and (len(waiting) >= TASKS_PER_WORKER * slots or waiting[0][1].done()):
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
