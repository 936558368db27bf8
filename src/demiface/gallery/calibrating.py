"""Fitting a gallery to its owner's camera and people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from itertools import tee

from demiface.gallery.store import names
from demiface.io.sources import Photo, source_of
from demiface.parallel import batch
from demiface.parallel.batch import Job, Plan
from demiface.results import PhotoResult
from demiface.types import Template


def templates_by_person(
    pairs: Iterable[tuple[str, Photo]],
    plan: Plan,
    executor: Executor | None,
    refused: Callable[[PhotoResult], None],
) -> list[list[Template]]:
    """A photo that stands twice counts once, since it would pass for a perfect mate."""
    people: dict[str, dict[bytes, Template]] = defaultdict(dict)
    for_names, for_jobs = tee(pairs)
    jobs = (Job(source_of(photo), plan, known={}) for _, photo in for_jobs)
    for analysis, (name, _) in zip(batch.run(jobs, executor), for_names, strict=True):
        if analysis.error:
            refused(analysis.line(plan, ()))
        else:
            people[names.key(name)][analysis.digest] = analysis.faces[0].template
    return [list(photos.values()) for photos in people.values()]
