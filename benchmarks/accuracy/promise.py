"""Whether strangers stay unnamed: at other rates, in pairs, in large galleries, by camera and by group."""

from itertools import cycle, islice

import numpy as np

from benchmarks.accuracy import cells
from benchmarks.accuracy.cells import Rows
from benchmarks.accuracy.drawing import UNSEEN_FLAWS
from benchmarks.accuracy.photo_sets import by_person
from benchmarks.accuracy.recognition import pooled
from benchmarks.accuracy.splits import Folds, Splits, everyone
from benchmarks.accuracy.systems import Recipe
from demiface.evaluation.metrics import Searches
from demiface.evaluation.protocols import Sample
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH

PAIRED = (
    "studio",
    "studio-sunglasses-both",
    "studio-scarf-both",
    "studio-hand",
    "mask-both",
    "sunglasses-both",
    "grey-crops",
)
STRANGERS_A_PHOTO = 30
FRAMES = 30


def _both(searches: Searches) -> dict[str, str]:
    return {"strangers named": cells.strangers_named(searches), "mates named": cells.named(searches)}


def rates(recipe: Recipe, splits: Splits) -> Rows:
    folds = pooled(splits.protocols())
    return {str(rate): _both(recipe.searches(folds, rate)) for rate in (0.1, 0.01, 0.001)}


def pairs(recipe: Recipe, splits: Splits) -> Rows:
    """Two photos, and no gallery to learn from: each enrolled photo with its mates and some strangers."""
    rows, protocols, rng = {}, splits.protocols(), np.random.default_rng(0)
    for name in PAIRED:
        mates, strangers = [], []
        for fold in protocols[name]:
            for known in fold.enrolled:
                own = [photo for photo in fold.probes if photo.person == known.person]
                others = [photo for photo in fold.probes if photo.person != known.person]
                others = [others[at] for at in rng.permutation(len(others))[:STRANGERS_A_PHOTO]]
                accepted = _accepted(recipe, known, own + others)
                mates, strangers = mates + accepted[: len(own)], strangers + accepted[len(own) :]
        rows[f"`{name}`"] = {
            "strangers accepted": cells.counted(strangers),
            "mates accepted": cells.percent(mates),
        }
    return rows


def _accepted(recipe: Recipe, known: Sample, probes: list[Sample]) -> list[bool]:
    if not recipe.found([known]):
        return [False] * len(probes)
    alone = recipe.searcher([[known]])
    frames = (recipe.found([probe]) for probe in probes)
    return [bool(one) and alone.verify(one, 0, VERIFY_FALSE_MATCH).person is not None for one in frames]


def growth(recipe: Recipe, splits: Splits) -> Rows:
    return {f"{size:,}": _both(recipe.searches(folds)) for size, folds in splits.growth().items()}


def many(recipe: Recipe, splits: Splits) -> Rows:
    rows = {}
    for name, (fold, with_many) in splits.many().items():
        (trial,) = recipe.trials([fold])
        named = [trial.people[at] if at >= 0 else None for at in trial.named]
        rows[f"{name}: taken for someone with one photo"] = [
            who is not None and who not in with_many for who in named
        ]
        rows[f"{name}: taken for someone with many photos"] = [who in with_many for who in named]
        searcher = recipe.searcher(by_person(filter(recipe.is_usable, fold.enrolled)).values())
        # A burst begins with each of a stranger's photos in turn, and goes round half of them.
        bursts = [
            list(islice(cycle((frames * 2)[start : start + (len(frames) + 1) // 2]), FRAMES))
            for frames in map(recipe.found, by_person(fold.probes).values())
            for start in range(len(frames))
        ]
        rows[f"{name}: {FRAMES} frames at once"] = [
            searcher.search(burst, SEARCH_FALSE_MATCH).person is not None for burst in bursts
        ]
    return {label: {"strangers named": cells.counted(flags)} for label, flags in rows.items()}


def odd_cameras(recipe: Recipe, splits: Splits) -> Rows:
    return {
        name: {"strangers named": cells.strangers_named(recipe.searches(folds))}
        for name, folds in splits.odd_cameras().items()
    }


def odd_flaws(recipe: Recipe, splits: Splits) -> Rows:
    """Strangers who share a flaw with a few enrolled photos, and mates who are enrolled without it."""

    def row(shared: Folds, unshared: Folds) -> dict[str, str]:
        usable = np.array([recipe.is_usable(photo) for fold in shared for photo in fold.probes])
        return {
            "refused": cells.percent(~usable),
            "strangers named": cells.counted(recipe.searches(shared).named),
            "usable mates named": cells.percent(recipe.searches(unshared).named_rightly[usable]),
        }

    cases = splits.odd_flaws()
    rows = {f"`{flaw}`" + " (unseen)" * (flaw in UNSEEN_FLAWS): row(*folds) for flaw, folds in cases.items()}
    rows["**all**"] = row(
        *([fold for folds in side for fold in folds] for side in zip(*cases.values(), strict=True))
    )
    return rows


def refusals(recipe: Recipe, splits: Splits) -> Rows:
    photos = {photo for fold in pooled(splits.protocols()) for photo in (*fold.enrolled, *fold.probes)}
    templates = recipe.found(photos)
    poor = sum(not template.face.quality.usable for template in templates)
    return {f"{len(photos):,}": {"no face": str(len(photos) - len(templates)), "poor quality": str(poor)}}


def groups(recipe: Recipe, splits: Splits) -> Rows:
    folds = pooled(
        {name: own for name, own in splits.protocols().items() if name.startswith(("studio", "kiosk"))}
    )
    photos = {photo for fold in folds for photo in (*fold.enrolled, *fold.probes)}
    bare, searches, rows = (
        everyone(splits.london("neutral")) + everyone(splits.london("smiling")),
        recipe.searches(folds),
        {},
    )
    for group in sorted({photo.group for photo in photos} - {""}):
        own, clear = (
            recipe.found(photo for photo in these if photo.group == group) for these in (photos, bare)
        )
        rows[group] = {
            "poor quality": cells.counted([not template.face.quality.usable for template in own]),
            "clear called covered": cells.counted(
                [template.face.map.occlusion.covered for template in clear]
            ),
            **_both(searches.within(group)),
        }
    return rows
