"""Whether the photos under one name show one person. Two who share a name would be named as each other."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.records import Stale, Store
from demiface.pipeline import Recipe
from demiface.scoring import conditions
from demiface.scoring.searcher import Searcher
from demiface.types import VERIFY_FALSE_MATCH, Floats, Outcome, Template

# A photo is unlike a person's others if this share of impostors would fit them as well. Classic takes a
# margin for a shared camera off its scores, which puts its impostors far below zero, and its mates lower too.
UNLIKE_RATES = {"deep": 0.1, "classic": 0.5}
# Under deep an uncovered face scores far above any impostor, so a refusal can be as strict as a verification.
UNCOVERED_RATE = VERIFY_FALSE_MATCH
PHOTOS_COMPARED = 16
# Strays are rare. When many photos seem so, the recipe cannot tell, as with classic on photos from all over.
FEW_STRAYS, MOST_STRAYS = 4, 0.2


class PackedFace(NamedTuple):
    """An enrolled template, packed, whether it is stored yet or not."""

    row: Floats
    patches: bytes
    covered: bool

    @classmethod
    def new(cls, template: Template) -> PackedFace:
        return cls(conditions.packed(template), template.patches, template.face.map.occlusion.covered)

    @classmethod
    def stored(cls, store: Store, version: int, photos: Sequence[StoredPhoto]) -> list[PackedFace]:
        if not (photos := photos[:PHOTOS_COMPARED]):
            return []
        with store.database.reading():
            patches = store.patches(version, [photo.id for photo in photos])
            if any(store.owner(photo.id) != photo.person for photo in photos):
                raise Stale
            owned = np.array([(photo.id, photo.person) for photo in photos])
            ((_, rows),) = store.vectors(version, owned, len(owned))
        return list(map(cls, rows, patches, (photo.occlusion.covered for photo in photos)))


def fits(recipe: Recipe, template: Template, known: Sequence[PackedFace], strict: bool = True) -> bool:
    """Whether the face may be the person in `known`. Where that cannot be told, it may."""
    if not (known := known[:PHOTOS_COMPARED]):
        return True
    is_uncovered = not template.face.map.occlusion.covered and not all(face.covered for face in known)
    rate = UNCOVERED_RATE if strict and is_uncovered and recipe.name == "deep" else UNLIKE_RATES[recipe.name]
    searcher = Searcher(
        recipe.reference,
        np.zeros(len(known), np.intp),
        np.array([face.row for face in known]),
        lambda these: [known[one].patches for one in these],
    )
    return searcher.verify([template], 0, rate).outcome is not Outcome.NO_MATCH


def strangers_among(recipe: Recipe, known: Sequence[PackedFace], offered: Sequence[Template]) -> list[int]:
    """The places of the offered faces that do not fit the known ones and those accepted before them."""
    accepted, refused = list(known), []
    for place, template in enumerate(offered):
        if fits(recipe, template, accepted):
            accepted.append(PackedFace.new(template))
        else:
            refused.append(place)
    return refused


def are_several_people(recipe: Recipe, offered: Sequence[Template]) -> bool:
    """Whether no one person is in more than half of three or more photos, so that none is a mere stray."""
    if len(offered) < 3:
        return False
    people: list[list[PackedFace]] = []
    sample = offered[:: max(1, len(offered) // 8)]
    for template in sample:
        person = next((person for person in people if fits(recipe, template, person)), None)
        if person is None:
            people.append(person := [])
        person.append(PackedFace.new(template))
    return max(map(len, people)) <= len(sample) / 2


def is_same_file(stored: str, given: str) -> bool:
    """Paths are stored as given, so one may be relative to a folder that the other spells out."""
    first, second = (PurePath(os.path.normpath(path).lstrip("./\\")).parts for path in (stored, given))
    shared = min(len(first), len(second))
    return shared > 0 and first[-shared:] == second[-shared:]
