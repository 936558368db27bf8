"""Analyses many photos on any executor, and gives the results in the order of the photos."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from demiface.errors import UsageError
from demiface.executors import workers
from demiface.io.sources import Photo, Source, gather
from demiface.pipeline.photo import Analysis, Plan, analyse_photo, analyse_photos
from demiface.pipeline.photo import Job as Job
from demiface.types import Problem

MAX_FRAMES = 300
GROUP_SIZE = 8
"""The most photos that a thread takes at once. Running each step on several faces in turn keeps that step's
weights and code in the processor's cache, and needs fewer calls. Larger groups gain little more."""
_is_on_one_thread = ContextVar("is_on_one_thread", default=False)


@contextmanager
def on_this_thread() -> Iterator[None]:
    """Do not split a short batch between the cores. This is for a caller who keeps the other cores busy."""
    before = _is_on_one_thread.set(True)
    try:
        yield
    finally:
        _is_on_one_thread.reset(before)


def frames_of(photos: Photo | Iterable[Photo], every_file: bool = False) -> list[Source]:
    """List the frames of one attempt. Their number is limited because all are held in memory at once."""
    frames = list(itertools.islice(gather(photos, every_file), MAX_FRAMES + 1))
    if not 0 < len(frames) <= MAX_FRAMES:
        raise UsageError("bad_option", f"One attempt takes from 1 to {MAX_FRAMES} frames.")
    return frames


def analyse_all(
    sources: Iterable[Source], plan: Plan, executor: Executor | None = None
) -> Iterator[Analysis]:
    return run((Job(source, plan) for source in sources), executor)


def run(jobs: Iterable[Job], executor: Executor | None = None) -> Iterator[Analysis]:
    if executor is None:
        for analyses in workers.each(analyse_photos, _groups(jobs)):
            assert not isinstance(analyses, Problem), "analyse_photos reports each error in its Analysis"
            yield from analyses
        return
    # Another executor gets one photo at a time, so that a photo that kills a worker fails alone.
    tasks = ((job.source, partial(analyse_photo, job.plan, job.known)) for job in jobs)
    for source, done in workers.in_order(tasks, executor):
        yield Analysis(source.name, done) if isinstance(done, Problem) else done


def _groups(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Split the jobs into lists of consecutive jobs that have the same plan."""
    for _, same_plan in itertools.groupby(jobs, key=lambda job: job.plan):
        for block in _blocks(same_plan):
            # A short block is split evenly too, so that every core has work.
            size = GROUP_SIZE if _is_on_one_thread.get() else math.ceil(len(block) / workers.cores())
            yield from (block[start : start + size] for start in range(0, len(block), size))


def _blocks(jobs: Iterator[Job]) -> Iterator[list[Job]]:
    """Take enough jobs at a time to give every core a full group."""
    for first in jobs:
        # Decoded photos are large and may come from a live camera, so they are not read further ahead.
        count = 1 if first.source.is_decoded else GROUP_SIZE * workers.cores()
        yield [first, *itertools.islice(jobs, count - 1)]
