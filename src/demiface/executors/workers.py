"""Runs tasks on any executor, and gives their results in input order with few tasks in memory at once."""

from __future__ import annotations

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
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

    Without an executor, the tasks run on one thread for each core. The caller's thread is one of them.
    """
    try:
        if executor is not None:
            yield from _submitted_ahead(tasks, executor, getattr(executor, "slots", cores()))
            return
        tasks = iter(tasks)
        first = list(itertools.islice(tasks, 2))
        if len(first) == 2:
            with single_threaded_libraries():
                every_task = itertools.chain(first, tasks)
                yield from _submitted_ahead(every_task, _pool(os.getpid()), cores(), caller_helps=True)
        elif first:
            yield _outcome(first[0], _submit(first[0], None))
    finally:
        memory.give_back()


def each(
    function: Callable[[Item], T], items: Iterable[Item], executor: Executor | None = None
) -> Iterator[T | Problem]:
    """Like `in_order`, but with the same function for every item, and yielding only the results."""
    return (outcome for _, outcome in in_order(((item, function) for item in items), executor))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Cached by process id, because a forked process does not inherit its parent's threads.

    One core is left for the caller. With more busy threads than cores, they would often wait for the GIL
    while the system has paused the one that holds it.
    """
    return ThreadPoolExecutor(max(1, cores() - 1), thread_name_prefix="demiface")


def _submitted_ahead(
    tasks: Iterable[Task[Item, T]], executor: Executor, slots: int, caller_helps: bool = False
) -> Iterator[tuple[Item, T | Problem]]:
    waiting: deque[tuple[Task[Item, T], Future[T]]] = deque()

    def oldest() -> tuple[Item, T | Problem]:
        for place in range(len(waiting) if caller_helps else 0):
            if waiting[0][1].done():
                break
            # Instead of waiting, take back a task that no thread has started, and run it here.
            task, future = waiting[place]
            if future.cancel():
                waiting[place] = task, _submit(task, None)
        return _outcome(*waiting.popleft())

    try:
        for task in tasks:
            waiting.append((task, _submit(task, executor)))
            while waiting and (len(waiting) >= TASKS_PER_WORKER * slots or waiting[0][1].done()):
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        for _, future in waiting:
            future.cancel()


def _submit(task: Task[Item, T], executor: Executor | None) -> Future[T]:
    """Without an executor, the task runs now. Its error is raised only after the results before it."""
    item, function = task
    done: Future[T] = Future()
    try:
        if executor is not None:
            if isinstance(item, Source) and not isinstance(executor, ThreadPoolExecutor):
                item = cast(Item, item.portable())
            return executor.submit(function, item)
        done.set_result(function(item))
    except Exception as error:
        done.set_exception(error)
    return done


def _outcome(task: Task[Item, T], future: Future[T]) -> tuple[Item, T | Problem]:
    try:
        return task[0], future.result()
    except PhotoError as error:
        return task[0], Problem(error.code, error.message)
