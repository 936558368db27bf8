"""The hardest cases, and what each of `deep`'s ingredients adds."""

import copy
from dataclasses import replace

import numpy as np
from photos import Album, Fold, Photo, protocol
from searches import accept, first, named, searched, strangers_named, table

from demiface.decision import conditions
from demiface.recipes.roster import Matcher

REAL = ("mask", "mask-enrolled", "mask-both", "sunglasses", "sunglasses-both")
STUDIO = ("studio-cross", "studio-hand", "kiosk")
STRANGERS = 300


def _dressed(album: Album, enrolled: tuple[str | None, ...], frames: tuple[str | None, ...]) -> list[Fold]:
    """The web photos of `clear`, with covers drawn on. Each side has one photo, in one or more covers."""
    (fold,) = protocol(album.data, "clear")
    mates = [search for search in fold.searches if search[1] in fold.enrolled]
    strangers = [search for search in fold.searches if search[1] not in fold.enrolled][:STRANGERS]
    people = {name: [Photo(own[0].path, cover) for cover in enrolled] for name, own in fold.enrolled.items()}
    return [
        Fold(
            people,
            [([Photo(own[0].path, cover) for cover in frames], name) for own, name in mates + strangers],
        )
    ]


def hard(album: Album) -> None:
    cases = [
        (("mask",), ("sunglasses",)),
        (("sunglasses",), ("mask",)),
        (("mask",), (None,)),
        (("sunglasses",), (None,)),
        (("mask", "sunglasses"), (None,)),
        ((None,), ("mask",)),
        ((None,), ("sunglasses",)),
        ((None,), ("mask", "sunglasses")),
    ]
    rows = []
    for case in cases:
        searches = searched(album, _dressed(album, *case))
        sides = (" and ".join(cover or "bare" for cover in side) for side in case)
        rows.append((*sides, first(searches), accept(searches), named(searches), strangers_named(searches)))
    table(
        "Drawn covers on web photos",
        ("enrolled", "searched", "first", "accept", "named", "strangers named"),
        rows,
    )


class _Unaligned:
    """Confirms a face, and leaves the detector's landmarks as they are."""

    def __init__(self, aligner: object) -> None:
        self._aligner = aligner

    def confirmed(self, pixels: object, face: object) -> object:
        return replace(self._aligner.confirmed(pixels, face), landmarks=face.landmarks)

    def landmarks(self, crop: object) -> object:
        return crop.landmarks


def ingredients(album: Album) -> None:
    """Each row takes one ingredient out. `named` is left out, as its bar was fitted with all of them."""
    recipe, judge = album.recipe, album.recipe.judge
    whole = recipe.matcher(judge)

    def changed(**parts: object) -> Album:
        other = copy.copy(recipe)
        vars(other).update(parts)
        return Album(album.data, other, crops_of=None if "_finder" in parts else album)

    def unheard(matcher: Matcher) -> Matcher:
        blank = np.zeros((conditions.COUNT,) * 2, np.float32)
        fixed = replace(judge.first, shift=blank, log_spread=blank, site_shift=0.0, site_doubt=1e-6)
        return replace(matcher, judge=replace(judge, first=fixed, weight=0.0))

    unaligned = _Unaligned(recipe._aligner)
    variants = {
        "nothing": (album, whole),
        "the aligner": (
            changed(_aligner=unaligned, _finder=replace(recipe._finder, aligner=unaligned)),
            whole,
        ),
        "the repair": (changed(_repair=lambda cells, *_: cells - recipe._repair.usual_cells), whole),
        "the second opinion": (album, recipe.matcher(replace(judge, weight=0.0))),
        "the second opinion and the strangers' shift": (album, unheard(whole)),
    }
    sets = [
        [protocol(album.data, name) for name in REAL],
        [_dressed(album, ("mask",), ("sunglasses",))],
        [protocol(album.data, name) for name in STUDIO],
    ]
    rows = []
    for name, (some, matcher) in variants.items():
        cells = []
        for protocols in sets:
            results = [searched(some, folds, matcher=matcher) for folds in protocols]
            weakest = np.mean(
                [np.quantile([s.own_score for s in each if s.is_mate], 0.2) for each in results]
            )
            cells.append(f"{np.mean([accept(each) for each in results]):.1f}, {weakest:.2f}")
        rows.append((name, *cells))
    header = ("without", "real covers", "mask against sunglasses", "one studio")
    table("Mean accept, and the score that four mates in five reach", header, rows)
