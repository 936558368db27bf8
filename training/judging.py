"""Learns how strangers score, from people whom nothing else was fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.linear_model import GammaRegressor

from demiface.models import assets
from demiface.decision import conditions
from demiface.decision.judge import Judge, tail_of
from demiface.decision.strangers import Comparison, StrangerModel
from training import sites
from training.samples import Crops
from training.workshop import Workshop
from demiface.matching import warping
from demiface.recipes import NAMES, Recipe, trials
from demiface.recipes.classic import Classic, WarpingOpinion
from demiface.recipes.deep import Deep
from demiface.recipes.roster import Matcher
from demiface.types import Floats, Integers, Mask, Occlusion, Template

SECOND_WEIGHT = 0.5
FIXED_CAMERA = {"deep": 2.0, "classic": 0.0}
STUDIO_LIFT = 2.5
"""Local features share a studio's backdrop, pose and lamp, of which the conditions show no sign. That lifts
them by up to five spreads, and no photo that we fit on does: so this number is set, not learnt."""
RIDGE = 1e-3
TAIL_RATES = (1e-2, 1e-3, 1e-4, 5e-5)
MOST_FUSED = 12


def _recipe(shop: Workshop, name: str) -> Recipe:
    return Deep(*shop.model_files, shop.out) if name == "deep" else Classic(shop.out)


@dataclass(frozen=True)
class _Describing:
    shop: Workshop
    name: str

    @cached_property
    def _tools(self) -> tuple[Recipe, Crops]:
        return _recipe(self.shop, self.name), Crops(self.shop, "visits")

    def __call__(self, row: int) -> dict[str, np.ndarray]:
        recipe, crops = self._tools
        template = recipe.describe(crops.crop(row))
        return {"vector": template.vector, "cells": np.frombuffer(template.cells, np.uint8)}


def describe(shop: Workshop) -> None:
    for name in NAMES:
        shop.tabulate(name, _Describing(shop, name), range(len(sites.visits(shop))))


@dataclass(frozen=True)
class _Gathering:
    """The people of one site: each photo by itself, and each person's photos together."""

    groups: list[list[Template]]
    people: Integers
    is_studio: bool

    @property
    def strangers(self) -> Mask:
        return self.people[:, None] != self.people


def _gatherings(shop: Workshop, name: str) -> list[_Gathering]:
    nothing = np.empty(0)
    templates = [
        Template(
            np.array(vector), cells.tobytes(), Occlusion(False, 0, (), (), nothing > 0), nothing, nothing
        )
        for vector, cells in zip(shop.array(f"{name}-vector"), shop.array(f"{name}-cells"), strict=True)
    ]
    visits, rng = sites.visits(shop), shop.rng("gatherings")
    people = np.unique([visit.source.person for visit in visits], return_inverse=True)[1]
    site_of, in_studio = (
        np.array([visit.site for visit in visits]),
        np.array([visit.is_studio for visit in visits]),
    )
    gatherings = []
    for site in np.unique(site_of):
        here = site_of == site
        is_studio = bool(in_studio[here][0])
        groups = [[row] for row in np.flatnonzero(here)]
        for person in np.unique(people[here]):
            own = np.flatnonzero((people == person) & (in_studio if is_studio else here))
            groups.append(list(rng.permutation(own)[: rng.integers(2, min(len(own), MOST_FUSED) + 1)]))
        owners = people[[group[0] for group in groups]]
        gatherings.append(
            _Gathering([[templates[row] for row in group] for group in groups], owners, is_studio)
        )
    return gatherings


def fit_warping(shop: Workshop) -> None:
    saved, chances = [], []
    for gathering in _gatherings(shop, "classic"):
        cells = [[photo.cells for photo in group[: WarpingOpinion.most_photos]] for group in gathering.groups]
        probes = warping.Sequences.of([own[0] for own in cells], enrolled=False)
        savings = warping.savings(probes, [warping.Sequences.of(own, enrolled=True) for own in cells])
        saved.append(savings[0][gathering.strangers])
        chances.append(savings[1][gathering.strangers])
    by_chance = np.linalg.lstsq(np.concatenate(chances), np.concatenate(saved))[0]
    assets.save(warping.Warping(by_chance), shop.out / "classic-warping.npz")


def fit_judges(shop: Workshop) -> None:
    for name in NAMES:
        gatherings, blank = _gatherings(shop, name), np.zeros((conditions.COUNT,) * 2)
        unfitted = StrangerModel(blank, blank, 0, 0, 1)
        matcher = _recipe(shop, name).matcher(Judge(unfitted, unfitted, 0, 0, 0, 0))
        compared = [trials.comparisons(matcher, each.groups, each.groups) for each in gatherings]
        first, one = _stranger_model(gatherings, [each[0] for each in compared], is_local=name == "classic")
        second, other = _stranger_model(gatherings, [each[1] for each in compared], is_local=True)
        judge = Judge(
            first, second, SECOND_WEIGHT, FIXED_CAMERA[name], float(np.corrcoef(one, other)[0, 1]), 0
        )
        judge = replace(judge, tail=_tail(replace(matcher, judge=judge, camera_bound=False), gatherings))
        assets.save(judge, shop.out / f"{name}-judge.npz")


def _stranger_model(
    gatherings: list[_Gathering], compared: Sequence[list[Comparison]], is_local: bool
) -> tuple[StrangerModel, Floats]:
    """The model, and how far each pair of strangers lies from it."""
    attempts = [
        (comparison, strangers, gathering.is_studio)
        for gathering, comparisons in zip(gatherings, compared, strict=True)
        for comparison, strangers in zip(comparisons, gathering.strangers, strict=True)
    ]
    likeness = np.concatenate([each.likeness[strangers] for each, strangers, _ in attempts])
    gain = np.concatenate([each.gain[strangers] for each, strangers, _ in attempts])
    shared = np.concatenate(
        [_shared(each.own_conditions, each.conditions[strangers]) for each, strangers, _ in attempts]
    )
    attempt = np.repeat(np.arange(len(attempts)), [strangers.sum() for _, strangers, _ in attempts])
    studio = np.array([is_studio for *_, is_studio in attempts])

    # The real camera is left out here, to show what a camera adds that the simulated ones do not.
    web = ~studio[attempt]
    inputs = (shared[web] * gain[web, None]).astype(np.float64)
    shift = np.linalg.solve(
        inputs.T @ inputs + RIDGE * len(inputs) * np.eye(inputs.shape[1]), inputs.T @ likeness[web]
    )
    residual = likeness - gain * (shared @ shift)
    lifted = np.bincount(attempt, residual * gain) / np.bincount(attempt, gain**2)
    residual -= lifted[attempt] * gain

    variance = GammaRegressor(alpha=RIDGE, solver="newton-cholesky")
    variance.fit(np.c_[shared[:, 1:], np.log(gain)], residual**2 + 1e-9)
    log_spread, power = np.r_[variance.intercept_, variance.coef_[:-1]] / 2, variance.coef_[-1] / 2
    spread = np.exp(shared @ log_spread) * gain**power
    lifted /= np.bincount(attempt, spread) / np.bincount(attempt)
    # One real camera is all that there is to go by. Others may lift a score not at all, or twice as much.
    site_shift = max(0.0, float(lifted[studio].mean()))
    if is_local:
        site_shift = max(site_shift, STUDIO_LIFT)
    site_doubt = float(np.hypot(lifted[studio].std(), site_shift))
    return StrangerModel(
        _square(shift), _square(log_spread), power, site_shift, site_doubt
    ), residual / spread


_ROWS, _COLUMNS = np.triu_indices(conditions.COUNT)


def _shared(own: Floats, theirs: Floats) -> Floats:
    """Every product of two conditions. It makes no difference which side has which."""
    return (own[_ROWS] * theirs[:, _COLUMNS] + own[_COLUMNS] * theirs[:, _ROWS]) / 2


def _square(weights: Floats) -> Floats:
    upper = np.zeros((conditions.COUNT, conditions.COUNT))
    upper[_ROWS, _COLUMNS] = weights
    return (upper + upper.T) / 2


def _tail(matcher: Matcher, gatherings: list[_Gathering]) -> float:
    """The least that keeps each of TAIL_RATES, both within one site and in a large gallery from all over."""
    web = [gathering for gathering in gatherings if not gathering.is_studio]
    groups = [group for gathering in web for group in gathering.groups]
    everywhere = _Gathering(groups, np.concatenate([gathering.people for gathering in web]), is_studio=False)
    return max(
        tail_of(
            np.concatenate([each for gathering in some for each in _strangers_scores(matcher, gathering)]),
            TAIL_RATES,
        )
        for some in (gatherings, [everywhere])
    )


def _strangers_scores(matcher: Matcher, gathering: _Gathering) -> Iterator[Floats]:
    """Half of the people are enrolled, each from one of their groups of photos, and the others search."""
    _, people, counts = np.unique(gathering.people, return_inverse=True, return_counts=True)
    for half in (0, 1):
        chosen = [
            np.flatnonzero(people == person)[person // 2 % counts[person]]
            for person in range(half, len(counts), 2)
        ]
        roster = trials.roster_of(matcher, [gathering.groups[row] for row in chosen])
        for row in np.flatnonzero(people % 2 != half):
            yield roster.scoring(gathering.groups[row]).scores()
