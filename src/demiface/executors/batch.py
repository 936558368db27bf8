"""The analysis of many photos on any executor, in their order."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from demiface.errors import UsageError
from demiface.executors import workers
from demiface.io.sources import Photo, Source, gather
from demiface.pipeline.photo import Analysis, Plan, analyse_photo
from demiface.types import Box, Problem

MAX_FRAMES = 300


@dataclass(frozen=True, eq=False)
class Job:
    """`known` has the hash of each photo that is stored already, and the box of the face that was taken.

    Such a photo gives its hash and no faces, unless the plan chooses another face in it.
    """

    source: Source
    plan: Plan
    known: Mapping[bytes, Box] | None = None


def frames_of(photos: Photo | Iterable[Photo], every_file: bool = False) -> list[Source]:
    """The frames of one attempt, which are all held in memory at once."""
    frames = list(itertools.islice(gather(photos, every_file), MAX_FRAMES + 1))
    if not 0 < len(frames) <= MAX_FRAMES:
        raise UsageError("bad_option", f"One attempt takes from 1 to {MAX_FRAMES} frames.")
    return frames


def analyse_all(
    sources: Iterable[Source], plan: Plan, executor: Executor | None = None
) -> Iterator[Analysis]:
    return run((Job(source, plan) for source in sources), executor)


def run(jobs: Iterable[Job], executor: Executor | None = None) -> Iterator[Analysis]:
    tasks = ((job.source, partial(analyse_photo, job.plan, job.known)) for job in jobs)
    for source, done in workers.in_order(tasks, executor):
        yield Analysis(source.name, done) if isinstance(done, Problem) else done
