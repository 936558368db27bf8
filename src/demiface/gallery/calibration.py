"""Fits the scoring to one site, and measures the gain on people who were left out of that fit."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np

from demiface.executors import batch
from demiface.executors.batch import Job
from demiface.gallery.store import names
from demiface.io.sources import Photo, source_of
from demiface.pipeline.photo import Plan
from demiface.results import PhotoResult
from demiface.scoring import policy
from demiface.scoring.policy import FEWEST_PEOPLE
from demiface.scoring.reference import Reference
from demiface.scoring.searcher import Searcher, Verdict
from demiface.scoring.site import Calibration
from demiface.scoring.space import Space, whitened
from demiface.template import conditions
from demiface.types import Template

Photos = Sequence[Template]
"""The templates of one person's photos."""

MOST_PEOPLE, MOST_PHOTOS = 300, 8
NOTICEABLE_LOSS = 0.02
TAIL_EVENTS = 20
"""The threshold is checked at the quantile that this many impostors' scores exceed."""


@dataclass(frozen=True)
class Rates:
    """Shares of the searches of enrolled people (`named`, `misnamed`), and of those of strangers."""

    named: float
    misnamed: float
    strangers_named: float


@dataclass(frozen=True)
class CalibrationReport:
    """`searches` counts those of strangers. `enough` is whether they can show the promised rate at all."""

    calibration: Calibration | None
    people: int
    searches: int
    before: Rates | None
    after: Rates | None
    enough: bool
    message: str


def calibrate(
    reference: Reference, fingerprint: str, people: Sequence[Photos], false_match: float
) -> CalibrationReport:
    people = [[photo for photo in photos if photo.face.quality.usable] for photos in people]
    people = [photos[:MOST_PHOTOS] for photos in people if len(photos) > 1][:MOST_PEOPLE]
    if len(people) < 2 * FEWEST_PEOPLE:
        message = (
            f"Too few to tell, so nothing was changed: {len(people)} people have two photos or more. "
            f"It takes {2 * FEWEST_PEOPLE}, half to fit on and half to measure on."
        )
        return CalibrationReport(None, len(people), 0, None, None, False, message)
    halves = people[::2], people[1::2]
    before = _rates(reference, [(None, half) for half in halves], false_match)
    crossed = [_fitted(reference, fingerprint, half, false_match) for half in halves[::-1]]
    after = _rates(reference, list(zip(crossed, halves, strict=True)), false_match)

    searches = sum(map(len, people))
    # With no stranger named in n searches, the true rate is under 3/n, with 95% confidence.
    needed = math.ceil(3 / false_match)
    allowed = false_match + 2 * math.sqrt(false_match / searches)
    calibration = _fitted(reference, fingerprint, people, false_match)
    was_unsafe = before.strangers_named > false_match or calibration.offset > 0
    worse = after.strangers_named > max(allowed, before.strangers_named) or (
        after.named < before.named - NOTICEABLE_LOSS and not was_unsafe
    )
    message = (
        "Calibrating did no better on the people left out, so nothing was changed."
        if worse
        else f"Calibrated on {len(people)} people. Each half of them was measured with the other half's fit."
    )
    if searches < needed:
        message += (
            f" {searches} searches of strangers are too few to tell a rate of {false_match:g}: "
            f"that takes {needed} photos, of as many people as you can."
        )
    kept = None if worse else calibration
    return CalibrationReport(kept, len(people), searches, before, after, searches >= needed, message)


def _searches(
    reference: Reference, calibration: Calibration | None, people: Sequence[Photos], false_match: float
) -> Iterator[tuple[Verdict, int | None]]:
    """Each half is enrolled in turn, from one photo each. Gives the other photos' verdicts and owners."""
    for half in (0, 1):
        searcher = Searcher.of(reference, [photos[:1] for photos in people[half::2]], calibration)
        for number, photos in enumerate(people):
            enrolled = number % 2 == half
            for photo in photos[enrolled:]:
                yield searcher.search([photo], false_match), number // 2 if enrolled else None


def _rates(
    reference: Reference, halves: Sequence[tuple[Calibration | None, Sequence[Photos]]], false_match: float
) -> Rates:
    answers = [
        (verdict.person, truth)
        for half in halves
        for verdict, truth in _searches(reference, *half, false_match)
    ]
    mates = [(named, truth) for named, truth in answers if truth is not None]
    return Rates(
        named=float(np.mean([named == truth for named, truth in mates])),
        misnamed=float(np.mean([named not in (None, truth) for named, truth in mates])),
        strangers_named=float(np.mean([named is not None for named, truth in answers if truth is None])),
    )


def _fitted(
    reference: Reference, fingerprint: str, people: Sequence[Photos], false_match: float
) -> Calibration:
    rows = np.array([conditions.packed(photos[0]) for photos in people])
    space, each = Space.of(reference, whitened(reference, rows)), conditions.unpacked(rows)[1]
    directions = space.enrolled(rows)[:, conditions.Cover.NONE]
    similarities = directions @ directions.T / [reference.std_between(one, each) for one in each]
    std = float(similarities[~np.eye(len(people), dtype=bool)].std())
    sited = Calibration(fingerprint, len(people), space.means, each.mean(0), max(1.0, std))

    searches = _searches(reference, sited, people, false_match)
    scores = np.concatenate([verdict.scores for verdict, truth in searches if truth is None])
    rate = min(0.02, TAIL_EVENTS / len(scores))
    excess = float(np.quantile(scores, 1 - rate)) - policy.threshold(rate, 1, reference.constants)
    return replace(sited, offset=max(0.0, excess))


def templates_by_person(
    pairs: Iterable[tuple[str, Photo]],
    plan: Plan,
    executor: Executor | None,
    refused: Callable[[PhotoResult], None],
) -> list[list[Template]]:
    """A photo that is listed twice counts once, because it would be a perfect match for itself."""
    people: dict[str, dict[bytes, Template]] = defaultdict(dict)
    for_names, for_jobs = tee(pairs)
    jobs = (Job(source_of(photo), plan, known={}) for _, photo in for_jobs)
    for analysis, (name, _) in zip(batch.run(jobs, executor), for_names, strict=True):
        if analysis.error:
            refused(analysis.photo_result(plan, ()))
        else:
            people[names.key(name)][analysis.digest] = analysis.faces[0].template
    return [list(photos.values()) for photos in people.values()]
