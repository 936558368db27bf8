"""How many mates are named, beside the peer; and how well covers are found."""

import cv2
import numpy as np

from benchmarks.accuracy import cells
from benchmarks.accuracy.cells import Rows
from benchmarks.accuracy.drawing import truth_of
from benchmarks.accuracy.splits import Folds, Splits, everyone
from benchmarks.accuracy.systems import Peer, Recipe
from demiface import geometry
from demiface.evaluation import metrics
from demiface.evaluation.metrics import Searches
from demiface.evaluation.protocols import Sample
from demiface.occlusion.parts import FACE

HEADLINE = {
    "… in real masks": "mask",
    "… in real sunglasses": "sunglasses",
    "… in one studio, a drawn scarf against drawn sunglasses": "studio-cross",
}


def pooled(protocols: dict[str, Folds]) -> Folds:
    return [fold for folds in protocols.values() for fold in folds]


def _strangers_named(searches: Searches) -> int:
    return int((searches.named & ~searches.is_mate).sum())


def _headline(each: dict[str, Searches], together: Searches) -> Rows:
    def named(*protocols: Searches) -> str:
        return cells.percent(
            [np.mean(own.named_rightly[own.is_mate]) for own in protocols if own.is_mate.any()]
        )

    rows = {"Enrolled people named, mean of the protocols": named(*each.values())}
    rows |= {label: named(each[name]) for label, name in HEADLINE.items()}
    rows["Strangers named"] = cells.percent(together.named[~together.is_mate])
    return {label: {"": cell} for label, cell in rows.items()}


def headline(recipe: Recipe, splits: Splits) -> Rows:
    protocols = splits.protocols()
    return _headline(
        {name: recipe.searches(folds) for name, folds in protocols.items()},
        recipe.searches(pooled(protocols)),
    )


def peer_headline(peer: Peer, recipe: Recipe, splits: Splits) -> Rows:
    """With the one threshold at which the peer names as many strangers as the recipe does."""
    protocols = splits.protocols()
    equal = peer.threshold_naming(pooled(protocols), _strangers_named(recipe.searches(pooled(protocols))))
    each = {name: peer.searches(folds, equal) for name, folds in protocols.items()}
    return _headline(each, peer.searches(pooled(protocols), equal))


def _first_and_named(searches: Searches) -> dict[str, str]:
    return {
        "first": cells.first(searches),
        "named": cells.named(searches),
        "strangers named": cells.counted(searches.named[~searches.is_mate]),
    }


def protocols(recipe: Recipe, splits: Splits) -> Rows:
    each = {f"`{name}`": recipe.searches(folds) for name, folds in splits.protocols().items()}
    rows = {name: _first_and_named(own) for name, own in each.items()}
    together = recipe.searches(pooled(splits.protocols()))
    rows["**all**"] = {
        "first": cells.percent(
            [np.mean(own.rank[own.is_mate] == 1) for own in each.values() if own.is_mate.any()]
        ),
        "named": cells.named(*each.values()),
        "strangers named": cells.counted(together.named[~together.is_mate]),
    }
    rows["Mates given another's name"] = {
        "named": cells.counted((together.named & ~together.named_rightly)[together.is_mate])
    }
    return rows


def beside_the_peer(peer: Peer, recipe: Recipe, splits: Splits) -> Rows:
    """Mates named when both name as many strangers: over all protocols, and in each protocol by itself."""
    protocols, rows, columns = splits.protocols(), {}, {}
    equal = peer.threshold_naming(pooled(protocols), _strangers_named(recipe.searches(pooled(protocols))))
    for name, folds in protocols.items():
        ours = recipe.searches(folds)
        own = {
            f"{recipe.label}: named": ours,
            "the peer: named, one threshold": peer.searches(folds, equal),
            "named, a threshold for each protocol": peer.searches(
                folds, peer.threshold_naming(folds, _strangers_named(ours))
            ),
        }
        documented = peer.searches(folds)
        rows[f"`{name}`"] = {"mates": str(ours.is_mate.sum())}
        rows[f"`{name}`"] |= {
            column: cells.percent(each.named_rightly[each.is_mate]) for column, each in own.items()
        }
        rows[f"`{name}`"] |= {
            "first": cells.first(documented),
            "strangers named at its documented threshold": cells.counted(
                documented.named[~documented.is_mate]
            ),
        }
        for column, each in own.items():
            columns.setdefault(column, []).append(each)
    documented = peer.searches(pooled(protocols))
    rows["**all**"] = {column: cells.named(*each) for column, each in columns.items()}
    rows["**all**"]["strangers named at its documented threshold"] = cells.counted(
        documented.named[~documented.is_mate]
    )
    return rows


def more(recipe: Recipe, splits: Splits) -> Rows:
    return {f"`{name}`": _first_and_named(recipe.searches(folds)) for name, folds in splits.sets.more.items()}


def hard(recipe: Recipe, splits: Splits) -> Rows:
    rows = {}
    for (enrolled, searched), folds in splits.hard().items():
        searches = recipe.searches(folds)
        missed = metrics.estimates(searches)[metrics.fnmr_name(0.001)].value
        rows[f"{' and '.join(enrolled)}, then {searched}"] = {
            "first": cells.first(searches),
            "accept": f"{100 * (1 - missed):.1f}",
            "named": cells.named(searches),
            "strangers named": cells.counted(searches.named[~searches.is_mate]),
        }
    return rows


def cover_sets(splits: Splits) -> dict[str, tuple[list[Sample], str | None]]:
    """Each set's photos, and the part that is covered: "" for none, and None for any."""
    sets: dict[str, tuple[list[Sample], str | None]] = {}
    # Labels from our own map would only agree with themselves.
    if not splits.sets.sunglasses_are_ours:
        sets["bare web photos"] = list(splits.web().probes), ""
        sets["real sunglasses"] = everyone(splits.sets.sunglasses), "eyes"
    sets["real masks"] = everyone(splits.sets.masked), "mouth"
    sets["bare studio photos"] = everyone(splits.london("neutral")) + everyone(splits.london("smiling")), ""
    sets["bare grey crops"] = [photo for own in splits.sets.grey.values() for photo in own[1::3]], ""
    for kind, part in (("sunglasses", "eyes"), ("scarf", "mouth"), ("hand", None)):
        sets[f"drawn {kind}"] = everyone(splits.london("neutral", kind)), part
    return sets


def covers(recipe: Recipe, splits: Splits) -> Rows:
    rows = {}
    for name, (photos, part) in cover_sets(splits).items():
        right = [_is_right(recipe, photo, part) for photo in photos]
        overlaps = [_overlap(recipe, photo) for photo in photos if truth_of(photo).exists()]
        rows[name] = {
            "right": f"{cells.counted(right)}: {cells.percent(right)}",
            "overlap": cells.percent(overlaps),
        }
    return rows


def _is_right(recipe: Recipe, photo: Sample, part: str | None) -> bool:
    for template in recipe.found([photo]):
        occlusion = template.face.map.occlusion
        if not part:
            return occlusion.covered == (part is None)
        return {"eyes", "mouth"}.intersection(occlusion.parts) == {part}
    return False


def _overlap(recipe: Recipe, photo: Sample) -> float:
    """Intersection over union with the true cover, on the face's oval."""
    for template in recipe.found([photo]):
        face = template.face.aligned
        to_photo = geometry.compose(
            geometry.compose(geometry.MASK_TO_FRAME, face.to_crop), face.crop.to_photo
        )
        truth = (
            geometry.warp(cv2.imread(str(truth_of(photo)), cv2.IMREAD_GRAYSCALE), to_photo, FACE.shape) > 127
        )
        found = template.face.map.hidden > 0.5
        return np.sum(truth & found & FACE) / max(1, np.sum((truth | found) & FACE))
    return 0.0
