"""The search for the constants that name most mates while every family of trials keeps the promise."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.constants.measuring import Searches
from demiface.scoring import policy
from demiface.scoring.comparison import scored
from demiface.scoring.constants import Constants
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH

CHOICES = {
    "skew": (0, 0.05, 0.075, 0.1, 0.125, 0.15, 0.175, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6),
    "prior_mean": (0, 0.2, 0.4, 0.6, 0.8, 1, 1.5, 2, 3),
    "prior_people": (0.5, 1, 2, 5, 10, 15, 20),
    "prior_people_for_std": (25, 50, 100, 200, 400),
    "warping_weight": (0, 0.2, 0.4, 0.6, 0.8, 1, 1.5),
    "most_lowered": (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5),
    # Below these the allowance would fall on any two web photos, and become a second threshold.
    "least_likeness": (0.2, 0.25, 0.3, 0.4, 0.5),
    "allowance": (0, 1, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 9, 10, 11, 12, 14, 16),
    # The worst flawed camera lifts a network's impostors by 4, and the headroom leaves that camera out.
    "most_allowed": (4, 6, 7, 8, 9, 10, 11, 12),
    "residual_allowance": (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3),
}
LOCAL_TEXTURE_CHOICES = CHOICES | {"prior_people_for_std": (25,)}
"""LBP's impostors spread up to twice as widely before a real camera as before a simulated one. The trials
cannot show that, so the prior is held weak, and the cohort's own standard deviation soon outweighs it."""
HEADROOM = {
    "web photos": (0.1, 0.1),
    "web photos, enrolled under cover": (0.1, 0.1),
    "pairs of web photos": (0.1, 0.1),
    "one camera": (0.85, 0.85),
    "one camera, few people": (0.85, 1.25),
    "one camera, heads turned": (0.6, 0.6),
    "a second photo, under cover": (0.6, 0.6),
    "one camera among web photos": (0.5, 1.75),
    "pairs from one camera": (0.85, 1.25),
    "one camera, different covers": (0.85, 1.75),
    "pairs in different covers": (0.85, 1.75),
    "a shared flaw": (1.85, 1.25),
    "pairs with a shared flaw": (1.25, 0.5),
}
"""For a network and for local texture: how far below the threshold a family's strangers must stay at the
promised rate. It is a judgement of how much more alike real cameras make strangers than these do."""
WEB = ("web photos", "web photos, enrolled under cover")
WEB_WEIGHT = 6
"""A network's mates are lost on web photos, which only two families hold, so each counts this many times."""
REAL_CAMERA_WEIGHT = 3
"""A site of ORL photos counts as this many simulated studios."""
SHORTFALL_COST = 50
"""Points of mates named, for each standard deviation of headroom that is missing."""
_SOFTNESS = 1 / 6


class Figures(NamedTuple):
    """Of one family. `named` is a percentage, or None without mates. `lacking` is missing headroom."""

    named: float | None
    strangers_named: int
    strangers: int
    headroom: float
    lacking: float


def figures(searches: Searches, constants: Constants, softness: float = 1e-9) -> dict[str, Figures]:
    """With some `softness`, a mate near the threshold counts in part, so that small gains show."""
    sizes, size = np.unique(searches.people, return_inverse=True)
    rates = np.where(sizes == 1, VERIFY_FALSE_MATCH, SEARCH_FALSE_MATCH)
    needed = np.array([policy.threshold(*each, constants) for each in zip(rates, sizes, strict=True)])[size]
    scores = scored(searches.measurements, constants).values
    rows, place = np.arange(len(scores)), scores.argmax(1)
    best, scores[rows, place] = scores[rows, place], -np.inf
    excess = np.where(
        policy.leads(best, scores.max(1), needed) & searches.counts[rows, place], best - needed, -9
    )
    is_right = searches.is_mate[rows, place]
    counted = (1 + np.tanh(excess[is_right] / softness / 2)) / 2
    named = np.bincount(searches.site[is_right], counted, len(searches.sites))
    weights = np.array([REAL_CAMERA_WEIGHT if "ORL" in site else 1 for _, site in searches.sites])
    found = {}
    for family, wanted in HEADROOM.items():
        is_own = np.array([own == family for own, _ in searches.sites])
        strangers = is_own[searches.site] & searches.is_stranger
        own, total = excess[strangers], int(searches.totals[is_own, 1].sum())
        passing = int((own >= 0).sum())
        if "flaw" in family:
            # The flaws are made to be extreme, and the single worst one would otherwise set the constants.
            own = own[searches.site[strangers] != np.bincount(searches.site[strangers], own >= 0).argmax()]
        allowed = int(total * (VERIFY_FALSE_MATCH if "pairs" in family else SEARCH_FALSE_MATCH))
        headroom = -float(np.partition(own, -allowed - 1)[-allowed - 1])
        mated = is_own & (searches.totals[:, 0] > 0)
        shares = 100 * named[mated] / searches.totals[mated, 0]
        mean = float(np.average(shares, weights=weights[mated])) if mated.any() else None
        lacking = max(0.0, wanted[constants.needs_one_camera] - headroom)
        found[family] = Figures(mean, passing, total, headroom, lacking)
    return found


def chosen(searches: Searches, start: Constants) -> Constants:
    """Climbs from `start`, until no small change names more mates."""
    web_weight = 1 if start.needs_one_camera else WEB_WEIGHT

    @cache
    def merit(constants: Constants) -> float:
        found = figures(searches, constants, _SOFTNESS)
        mated = {family: own.named for family, own in found.items() if own.named is not None}
        named = np.average(list(mated.values()), weights=[web_weight if each in WEB else 1 for each in mated])
        return float(named) - SHORTFALL_COST * sum(own.lacking for own in found.values())

    while (better := max(_neighbours(start), key=merit)) != start:
        start = better
    return start


def _neighbours(constants: Constants) -> Iterator[Constants]:
    """The constants themselves, and then each way to move one or two of them to the next choice."""
    choices = LOCAL_TEXTURE_CHOICES if constants.needs_one_camera else CHOICES
    moves = [
        (name, values[place])
        for name, values in choices.items()
        for step in (-1, 1)
        if 0 <= (place := values.index(getattr(constants, name)) + step) < len(values)
    ]
    for count in (0, 1, 2):
        for some in itertools.combinations(moves, count):
            yield replace(constants, **dict(some))
