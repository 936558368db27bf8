"""Notices a photo in the wrong person's folder, and one person under two names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demiface.gallery.index import Index
from demiface.gallery.store.records import StoredPhoto
from demiface.scoring.searcher import Searcher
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


def review(index: Index, photos: Sequence[tuple[StoredPhoto, Template]]) -> list[tuple[Problem, ...]]:
    """The warnings for each of these photos, which the index already holds."""
    lookalikes = [_lookalike(index, *photo) for photo in photos]
    judged = {photo.id: _is_unlike_own(index, photo, template) for photo, template in photos}
    unlike = {photo for photo, verdict in judged.items() if verdict}
    if len(unlike) > max(FEW_STRAYS, MOST_STRAYS * sum(verdict is not None for verdict in judged.values())):
        unlike = set()
    warnings: list[tuple[Problem, ...]] = []
    for (photo, _), other in zip(photos, lookalikes, strict=True):
        if other and other.photo in unlike and photo.id not in unlike:
            other = None  # that one is the stray, and is reported
        warnings.append(_warnings(photo, other, photo.id in unlike))
    return warnings


def _lookalike(index: Index, photo: StoredPhoto, template: Template) -> _Lookalike | None:
    own = index.number(photo.person)
    if own is None or len(index.people) == 1:
        return None
    verdict = index.searcher.search([template], LOOKALIKE_RATE, without=[own])
    # Inconclusive counts too: that is the answer when one person has three names.
    if verdict.outcome is Outcome.NO_MATCH or verdict.score < verdict.threshold:
        return None
    closest = index.closest_photo(template, verdict.best)
    return _Lookalike(index.name(verdict.best), closest, index.store.source(closest))


def _is_unlike_own(index: Index, photo: StoredPhoto, template: Template) -> bool | None:
    """None if the person has no other photo."""
    store, version = index.store, index.state.version.id
    with store.database.reading():
        others = store.owners(person=photo.person)[:, 0]
        others = others[others != photo.id][:OWN_PHOTOS_COMPARED]
        if not len(others):
            return None
        ((_, rows),) = store.vectors(version, others, len(others))
        patches = store.patches(version, others.tolist())
    owners = np.zeros(len(rows), np.intp)
    searcher = Searcher(index.recipe.reference, owners, rows, lambda these: [patches[one] for one in these])
    return searcher.verify([template], 0, UNLIKE_RATE).outcome is Outcome.NO_MATCH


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
