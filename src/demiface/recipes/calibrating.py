"""Fits a recipe's judge to one site, and measures the gain on people who were left out of that fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demiface.decision.calibration import Calibration, Site
from demiface.decision.judge import FEWEST_PEOPLE, Judge, tail_of
from demiface.decision.strangers import UNEVENNESS, Comparison, StrangerModel
from demiface.recipes import trials
from demiface.recipes.base import Recipe
from demiface.recipes.roster import Roster
from demiface.recipes.trials import Photos
from demiface.types import Mask, Template

MOST_PEOPLE, MOST_PHOTOS = 300, 8
WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
NOTICEABLE_LOSS = 0.02
TAIL_EVENTS = 20
"""The tail is read where at least this many strangers' scores lie beyond."""
KEPT_DOUBT = 0.5
"""The share of the doubt about a camera that stays, for the covers and lamps that the photos did not show."""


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


def calibrate(recipe: Recipe, people: Sequence[Photos], false_match: float) -> CalibrationReport:
    people = [photos[:MOST_PHOTOS] for photos in people if len(photos) > 1][:MOST_PEOPLE]
    if len(people) < 2 * FEWEST_PEOPLE:
        message = (
            f"Too few to tell, so nothing was changed: {len(people)} people have two photos or more. "
            f"It takes {2 * FEWEST_PEOPLE}, half to fit on and half to measure on."
        )
        return CalibrationReport(None, len(people), 0, None, None, False, message)
    halves = people[::2], people[1::2]
    before = _rates(recipe, [(recipe.judge, half) for half in halves], false_match)
    crossed = [_fitted(recipe, half).applied_to(recipe.judge) for half in halves[::-1]]
    after = _rates(recipe, list(zip(crossed, halves, strict=True)), false_match)

    searches = sum(map(len, people))
    # With no stranger named in n searches, the true rate is under 3/n, with 95% confidence.
    needed = math.ceil(3 / false_match)
    allowed = false_match + 2 * math.sqrt(false_match / searches)
    calibration = _fitted(recipe, people)
    was_unsafe = (
        before.strangers_named > false_match or calibration.first.shift > recipe.judge.first.site_shift
    )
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
    recipe: Recipe, judge: Judge, people: Sequence[Photos]
) -> Iterator[tuple[Roster, Template, int | None]]:
    """Each half is enrolled in turn, from one photo each. Gives a roster, a photo, and whose it is there."""
    for half in (0, 1):
        roster = trials.roster_of(recipe.matcher(judge), [photos[:1] for photos in people[half::2]])
        for number, photos in enumerate(people):
            enrolled = number % 2 == half
            for photo in photos[enrolled:]:
                yield roster, photo, number // 2 if enrolled else None


def _rates(recipe: Recipe, halves: Sequence[tuple[Judge, Sequence[Photos]]], false_match: float) -> Rates:
    answers = [
        (roster.search([photo], false_match).person, truth)
        for judge, people in halves
        for roster, photo, truth in _searches(recipe, judge, people)
    ]
    mates = [(named, truth) for named, truth in answers if truth is not None]
    return Rates(
        named=float(np.mean([named == truth for named, truth in mates])),
        misnamed=float(np.mean([named not in (None, truth) for named, truth in mates])),
        strangers_named=float(np.mean([named is not None for named, truth in answers if truth is None])),
    )


def _fitted(recipe: Recipe, people: Sequence[Photos]) -> Calibration:
    judge = recipe.judge
    # Any photo against any other's first and last: whichever two conditions are most alike must be seen.
    probes = [[photo] for photos in people for photo in photos]
    enrolled = [[photo] for photos in people for photo in (photos[0], photos[-1])]
    owners = np.repeat(np.arange(len(people)), [len(photos) for photos in people])
    strangers = owners[:, None] != np.repeat(np.arange(len(people)), 2)
    first, second = trials.comparisons(recipe.matcher(judge), probes, enrolled)
    sited = Calibration(
        _site(judge.first, first, strangers), _site(judge.second, second, strangers), judge.weight, judge.tail
    )
    return max(
        (_tried(recipe, replace(sited, weight=weight), people) for weight in WEIGHTS), key=lambda t: t[0]
    )[1]


def _site(model: StrangerModel, compared: list[Comparison], strangers: Mask) -> Site:
    surprises = np.ma.array([model.expected(each)(each.likeness) for each in compared], mask=~strangers)
    lifts = surprises.mean(1).compressed()
    shift = float(np.quantile(lifts, 0.75))
    wider = max(1.0, float(surprises.std(1).mean() / np.hypot(1, UNEVENNESS * max(shift, 0))))
    doubt = max(float(lifts.std()), KEPT_DOUBT * model.site_doubt)
    return Site(shift / wider, doubt / wider, math.log(wider))


def _tried(recipe: Recipe, calibration: Calibration, people: Sequence[Photos]) -> tuple[float, Calibration]:
    """How far the weaker mates stand above the bar, and the calibration with the tail that it then needs."""
    mates, strangers = [], []
    for roster, photo, truth in _searches(recipe, calibration.applied_to(recipe.judge), people):
        scores = roster.scoring([photo]).scores()
        if truth is None:
            strangers.append(scores)
        else:
            mates.append(scores[truth])
    scores = np.concatenate(strangers)
    tail = max(calibration.tail, tail_of(scores, [min(0.02, TAIL_EVENTS / len(scores))]))
    calibration = replace(calibration, tail=tail)
    bar = calibration.applied_to(recipe.judge).threshold(0.01, len(people))
    return float(np.sort(mates)[: len(mates) // 4].mean() - bar), calibration
