"""What each step of the scoring earns: the same searches, with that one step left out."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from unittest import mock

import numpy as np

from benchmarks.accuracy import cells
from benchmarks.accuracy.cells import Rows
from benchmarks.accuracy.recognition import pooled
from benchmarks.accuracy.splits import Folds, Splits
from benchmarks.accuracy.systems import Recipe
from demiface.evaluation.metrics import Searches
from demiface.pipeline import steps
from demiface.scoring import normalise, policy, space
from demiface.template import conditions
from demiface.types import SEARCH_FALSE_MATCH, AlignedFace, Occlusion, OcclusionMap


def shared_flaws(splits: Splits) -> Folds:
    return [fold for shared, _ in splits.odd_flaws().values() for fold in shared]


def folds(splits: Splits) -> Folds:
    return [*pooled(splits.protocols()), *pooled(splits.odd_cameras()), *shared_flaws(splits)]


def _nothing_hidden(faces: list[AlignedFace]) -> list[OcclusionMap]:
    clear = Occlusion(False, 0, (), (), np.empty((0, 0), bool))
    return [OcclusionMap(1 - face.inside, 0 * face.inside, np.zeros(4, np.float32), clear) for face in faces]


def _variants(whole: Recipe, splits: Splits) -> Iterator[tuple[str, Recipe, AbstractContextManager]]:
    """Each row's label, its recipe, and the patch under which it searches."""
    reference = whole.reference

    def changed(templates: dict | None = None, **fields: object) -> Recipe:
        recipe = copy.copy(whole)
        recipe.reference, recipe.templates = replace(reference, **fields), templates or whole.templates
        recipe.forget_trials()
        return recipe

    def without(*names: str) -> Recipe:
        return changed(constants=replace(reference.constants, **dict.fromkeys(names, 0)))

    yield "Nothing", whole, nullcontext()
    with mock.patch.object(steps, "map_occlusion", _nothing_hidden):
        blind = whole.embedded_again(folds(splits))
    yield "The occlusion map", blind, nullcontext()
    bare = {path: replace(one, embeddings=one.embeddings[[0, 0, 0]]) for path, one in whole.templates.items()}
    undrawn = mock.patch.object(conditions, "DRAWN_SHARES", 0 * conditions.DRAWN_SHARES)
    yield "Drawn covers at enrolment", changed(bare), undrawn
    is_mean = np.arange(len(reference.damping)) == 0
    yield "Nuisance projection", changed(damping=reference.damping * is_mean), nullcontext()
    yield (
        "The gallery's mean",
        changed(),
        mock.patch.object(space, "_shrinkage", lambda means, _: 0 * means[:, 0]),
    )
    yield "The widening by a shared cover", changed(stds=reference.stds[[0, 0, 0]]), nullcontext()
    priors = np.array([reference.constants.prior_mean]), np.ones(1)
    yield "The cohort", changed(), mock.patch.object(normalise, "mean_and_std", lambda *_: priors)
    yield "The neighbours", changed(), mock.patch.object(normalise, "NEIGHBOURS_SLACK", np.inf)
    yield "DICW", without("warping_weight", "most_lowered"), nullcontext()
    yield "The allowance", without("allowance", "residual_allowance"), nullcontext()


def _excesses(recipe: Recipe, these: Folds) -> tuple[np.ndarray, Searches]:
    """For each search, how far its best score lies above the threshold."""
    excesses = []
    for trial in recipe.trials(these):
        people = max(len(trial.people), policy.FEWEST_PEOPLE)
        needed = policy.threshold(SEARCH_FALSE_MATCH, people, recipe.reference.constants)
        is_usable = np.array([recipe.is_usable(probe) for probe in trial.probes])
        best = np.nan_to_num(trial.scores, nan=-np.inf).max(1)
        excesses.append(np.where(is_usable, best - needed, -np.inf))
    return np.concatenate(excesses), recipe.searches(these)


def rows(whole: Recipe, splits: Splits) -> Rows:
    """The last column moves each variant's threshold, until as many strangers pass as in the first row."""
    found, allowed = {}, None
    for label, recipe, patch in _variants(whole, splits):
        with patch:
            excess, searches = _excesses(recipe, folds(splits))
            worst = max(recipe.searches(shared).named.sum() for shared, _ in splits.odd_flaws().values())
            protocols = [_excesses(recipe, own) for own in splits.protocols().values()]
        strangers = np.sort(excess[~searches.is_mate])[::-1]
        allowed = int((strangers >= 0).sum()) if allowed is None else allowed
        equal = [
            np.mean(((own > strangers[allowed]) & (each.rank == 1))[each.is_mate]) for own, each in protocols
        ]
        found[label] = {
            "strangers named": cells.counted(searches.named[~searches.is_mate]),
            "under the worst flaw": str(worst),
            "mates named": cells.percent(
                [np.mean(each.named_rightly[each.is_mate]) for _, each in protocols]
            ),
            "at equal strangers": cells.percent(equal),
        }
    return found
