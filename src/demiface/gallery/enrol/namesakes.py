"""Whether the photos under one name show one person. Two who share a name would be named as each other."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from enum import IntEnum
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.records import Stale, Store
from demiface.pipeline import Recipe
from demiface.scoring import likeness, policy
from demiface.scoring.searcher import Searcher, Verdict
from demiface.template import conditions
from demiface.types import Floats, Occlusion, Template

# A face is refused if it fails a verification at this false-match rate. There is one for each Pairing.
# `python -m benchmarks.enrolment choose` gives them.
REFUSAL_RATES = {"deep": (0.02, 0.1, 0.5), "classic": (0.1, 0.7, 0.01)}
# A stored photo gets a warning if it fails a verification at this rate.
UNLIKE_RATES = {"deep": 0.1, "classic": 0.02}
ONE_CAMERA_SO_FAR = 0.1
"""Added to a new photo's capture likeness if all of the person's photos so far come from one camera."""
PHOTOS_COMPARED = 16
"""A new face is compared with at most this many of the person's photos."""
PEOPLE_TRIED = 8
"""The photos of a new name are sorted into at most this many people, to bound the work."""
# A stray is a stranger's photo among a person's own. Strays are rare, so if many photos seem to be strays,
# the recipe cannot judge them. That happens with classic on photos from many cameras.
FEW_STRAYS, MOST_STRAYS = 4, 0.2


class Pairing(IntEnum):
    """What two photos leave in view, from the most to the least."""

    BARE = 0
    COVERED = 1
    NOTHING_SHARED = 2
    """The eyes are hidden in one of them, and so is the mouth."""


class PackedFace(NamedTuple):
    """An enrolled template, packed, whether it is stored yet or not."""

    row: Floats
    patches: bytes
    hidden: frozenset[str]

    @classmethod
    def new(cls, template: Template) -> PackedFace:
        return cls(conditions.packed(template), template.patches, _hidden(template.face.map.occlusion))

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
        return list(map(cls, rows, patches, (_hidden(photo.occlusion) for photo in photos)))


Test = Callable[[Recipe, Template, Sequence[PackedFace]], bool]


def searcher_of(recipe: Recipe, people: Sequence[Sequence[PackedFace]]) -> Searcher:
    return Searcher.of_packed(recipe.reference, [[(one.row, one.patches) for one in own] for own in people])


def verdict_on(recipe: Recipe, template: Template, known: Sequence[PackedFace], rate: float) -> Verdict:
    """A verification against these faces alone, as if their person were the whole gallery."""
    return searcher_of(recipe, [known[:PHOTOS_COMPARED]]).verify([template], 0, rate)


def pairing_of(template: Template, known: Sequence[PackedFace]) -> Pairing:
    """The Pairing of this face with the known face that shows most of the same parts."""
    own = _hidden(template.face.map.occlusion)
    return Pairing(min(len(own | face.hidden) for face in known))


def _hidden(occlusion: Occlusion) -> frozenset[str]:
    return frozenset({"eyes", "mouth"}.intersection(occlusion.parts + occlusion.unseen))


def can_tell(recipe: Recipe, template: Template, known: Sequence[PackedFace]) -> bool:
    """Whether a low score would mean that this face is someone else's.

    Classic scores one person's photos from two cameras like strangers', so it judges only within one camera.
    """
    if not known:
        return False
    own, constants = template.conditions, recipe.reference.constants
    theirs = conditions.unpacked(np.array([face.row for face in known]))[1]
    has_one_camera = len(known) > 1 and likeness.between(theirs, theirs).min() >= likeness.ALIKE
    alike = likeness.between(own, theirs) + ONE_CAMERA_SO_FAR * has_one_camera
    return any(
        policy.can_judge(value, own, each, constants) for value, each in zip(alike, theirs, strict=True)
    )


def fits(recipe: Recipe, template: Template, known: Sequence[PackedFace]) -> bool:
    """Whether the face may be stored beside the `known` ones."""
    if not can_tell(recipe, template, known):
        return True
    rate = REFUSAL_RATES[recipe.name][pairing_of(template, known)]
    verdict = verdict_on(recipe, template, known, rate)
    return score_of(recipe, verdict) >= verdict.threshold


def score_of(recipe: Recipe, verdict: Verdict) -> float:
    """Classic's allowance is larger than many true scores, so a refusal does without it."""
    return verdict.score + verdict.allowance * recipe.reference.constants.needs_one_camera


def resembles(recipe: Recipe, template: Template, known: Sequence[PackedFace]) -> bool:
    """Whether a stored face needs no warning. It needs none if the photos cannot settle the question."""
    if not known:
        return True
    verdict = verdict_on(recipe, template, known, UNLIKE_RATES[recipe.name])
    is_unsettled = verdict.reason not in (None, policy.OTHER_CAMERA.reason, policy.SHARED_CAMERA.reason)
    return is_unsettled or score_of(recipe, verdict) >= verdict.threshold


def strangers_among(
    recipe: Recipe, known: Sequence[PackedFace], offered: Sequence[Template], test: Test = fits
) -> list[int]:
    """The places of the offered faces that are not the person's.

    The `known` faces say who the person is. Without any, it is whoever is in most of the offered photos, and
    the first of those in a tie. So a stray that comes first does not get the true photos refused.
    """
    everyone = list(range(len(offered)))
    if known:
        return _left_over(recipe, list(known), offered, everyone, test)
    largest: set[int] = set()
    left = everyone
    for _ in range(PEOPLE_TRIED):
        if len(left) <= len(largest):
            break
        before, left = left, _left_over(recipe, [], offered, left, test)
        largest = max(largest, set(before) - set(left), key=len)
    # The first face was accepted without a test, so it is now tested against the others.
    if len(largest) > 2:
        first, *others = sorted(largest)
        if not test(recipe, offered[first], [PackedFace.new(offered[place]) for place in others]):
            largest.remove(first)
    return [place for place in everyone if place not in largest]


def _left_over(
    recipe: Recipe, accepted: list[PackedFace], offered: Sequence[Template], places: list[int], test: Test
) -> list[int]:
    """The places of the faces that never fit. One is tried again whenever others have been accepted."""
    while True:
        left = []
        for place in places:
            if test(recipe, offered[place], accepted):
                accepted.append(PackedFace.new(offered[place]))
            else:
                left.append(place)
        if left == places:
            return left
        places = left


def is_same_file(stored: str, given: str) -> bool:
    """Paths are stored as given, so one may be relative to a folder that the other spells out."""
    first, second = (PurePath(os.path.normpath(path).lstrip("./\\")).parts for path in (stored, given))
    shared = min(len(first), len(second))
    return shared > 0 and first[-shared:] == second[-shared:]
