"""Notices a photo in the wrong person's folder, one person under two names, and a useless photo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demiface.decision.verdicts import TOO_COVERED, TOO_SMALL
from demiface.gallery.index import Index, roster_of, roster_of_one
from demiface.recipes import Recipe
from demiface.store.records import Rows, Stale, StoredPhoto
from demiface.types import Outcome, Problem, Template

# Stricter than a search, or an import of a thousand people would raise ten false alarms.
LOOKALIKE_RATE = 0.001
# A photo is unlike its person's others if one stranger in ten would fit them as well.
UNLIKE_RATE = 0.1
OWN_PHOTOS_COMPARED = 16
# Strays are rare. When many photos seem so, the recipe cannot tell, as with classic on photos from all over.
FEW_STRAYS, MOST_STRAYS = 4, 0.2


@dataclass(frozen=True)
class _Lookalike:
    name: str
    photo: int
    source: str


def review(
    parts: Sequence[Index], photos: Sequence[tuple[StoredPhoto, Template]]
) -> list[tuple[Problem, ...]]:
    """The warnings for each of these photos, which `parts` already hold."""
    lookalikes = [_lookalike(parts, *photo) for photo in photos]
    judged = {photo.id: _is_unlike_own(parts[0], photo, template) for photo, template in photos}
    unlike = {photo for photo, verdict in judged.items() if verdict}
    if len(unlike) > max(FEW_STRAYS, MOST_STRAYS * sum(verdict is not None for verdict in judged.values())):
        unlike = set()
    warnings: list[tuple[Problem, ...]] = []
    for (photo, template), other in zip(photos, lookalikes, strict=True):
        if other and other.photo in unlike and photo.id not in unlike:
            other = None  # that one is the stray, and is reported
        warnings.append(_warnings(photo, other, photo.id in unlike) + _weakness(parts[0].recipe, template))
    return warnings


def _lookalike(parts: Sequence[Index], photo: StoredPhoto, template: Template) -> _Lookalike | None:
    for index in parts:
        own = index.number(photo.person)
        if len(index.people) > (own is not None):
            verdict = index.roster.search([template], LOOKALIKE_RATE, without=own)
            best = int(np.argmax(verdict.scores))
            # Inconclusive counts too: that is the answer when one person has three names.
            if verdict.outcome is not Outcome.NO_MATCH and verdict.scores[best] >= verdict.threshold:
                likest = index.likest_photo(template, best)
                return _Lookalike(
                    index.store.name(int(index.people[best])), likest, index.store.source(likest)
                )
    return None


def _is_unlike_own(index: Index, photo: StoredPhoto, template: Template) -> bool | None:
    """None if the person has no other photo."""
    edition = index.state.edition
    try:
        rows = index.store.rows(edition.id, person=photo.person)
    except Stale:  # erased meanwhile
        return None
    others = np.flatnonzero(rows.photos != photo.id)[:OWN_PHOTOS_COMPARED]
    if not len(others):
        return None
    rows = Rows(rows.photos[others], rows.people[others], rows.vectors[others])
    verdict = roster_of(index.store, index.recipe, edition, rows).verify([template], 0, UNLIKE_RATE)
    return verdict.outcome is Outcome.NO_MATCH


def _weakness(recipe: Recipe, template: Template) -> tuple[Problem, ...]:
    """A photo that cannot even be matched with itself is unlikely to match another."""
    verdict = roster_of_one(recipe, template).verify([template], 0, UNLIKE_RATE)
    if verdict.reason is None or verdict.reason not in (TOO_SMALL, TOO_COVERED):
        return ()
    return (Problem("weak_photo", f"This photo will be of little use. {verdict.reason.message}"),)


def _warnings(photo: StoredPhoto, other: _Lookalike | None, unlike: bool) -> tuple[Problem, ...]:
    undo = f"If it is someone else, erase the photo (`demiface remove --photo {photo.id}`)."
    if other and unlike:
        code = "wrong_person"
        message = f"This looks like {other.name}, and unlike the other photos of {photo.name}. {undo}"
    elif other:
        code = "same_person"
        message = (
            f"This photo of {photo.name} looks like {other.name} in {other.source}. "
            f"If they are one person, join them (`demiface rename --merge`). {undo}"
        )
    elif unlike:
        code, message = "unlike_others", f"This looks unlike the other photos of {photo.name}. {undo}"
    else:
        return ()
    return (Problem(code, message),)
