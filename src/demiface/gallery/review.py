"""Notices a photo in the wrong person's folder, one person under two names, and a photo that was replaced."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from demiface.gallery import namesakes
from demiface.gallery.index import Index
from demiface.gallery.namesakes import FEW_STRAYS, MOST_STRAYS
from demiface.gallery.store import photos as stored_photos
from demiface.gallery.store.photos import StoredPhoto
from demiface.results import EnrolmentWarning
from demiface.types import Outcome, Template

# Stricter than a search, or an import of a thousand people would raise ten false alarms.
LOOKALIKE_RATE = 0.001


class Reviewed(NamedTuple):
    """`is_file` tells a path from an upload's name, which many photos share."""

    name: str
    photo: StoredPhoto
    template: Template
    is_file: bool


@dataclass(frozen=True)
class _Lookalike:
    name: str
    photo: int
    source: str


def review(
    index: Index, photos: Sequence[Reviewed], outdated: Set[int]
) -> list[tuple[EnrolmentWarning, ...]]:
    """The warnings for each of these photos, which the index already holds. `outdated` ones do not count."""
    own = [_others_of(index, new.photo, outdated) for new in photos]
    judged = {
        new.photo.id: not _fits(index, new.template, others, strict=False)
        for new, others in zip(photos, own, strict=True)
        if others
    }
    unlike = {photo for photo, verdict in judged.items() if verdict}
    if len(unlike) > max(FEW_STRAYS, MOST_STRAYS * len(judged)):
        unlike = set()
    warnings: list[tuple[EnrolmentWarning, ...]] = []
    for new, others in zip(photos, own, strict=True):
        other = _lookalike(index, new)
        if other and other.photo in unlike and new.photo.id not in unlike:
            other = None  # that one is the stray, and is reported
        replaced = _replaced(index, new, others)
        warnings.append(replaced + _doubts(new, other, new.photo.id in unlike and not replaced))
    return warnings


def _others_of(index: Index, photo: StoredPhoto, outdated: Set[int]) -> list[StoredPhoto]:
    theirs = stored_photos.of(index.store, photo.person)
    return [
        other
        for other in theirs
        if other.id != photo.id and other.id not in outdated and other.quality.usable
    ]


def _fits(index: Index, template: Template, others: Sequence[StoredPhoto], strict: bool = True) -> bool:
    known = namesakes.PackedFace.stored(index.store, index.state.version.id, others)
    return namesakes.fits(index.recipe, template, known, strict)


def _lookalike(index: Index, new: Reviewed) -> _Lookalike | None:
    own = index.number(new.photo.person)
    if own is None or len(index.people) == 1:
        return None
    verdict = index.searcher.search([new.template], LOOKALIKE_RATE, without=[own])
    # Inconclusive counts too: that is the answer when one person has three names.
    if verdict.outcome is Outcome.NO_MATCH or verdict.score < verdict.threshold:
        return None
    closest = index.closest_photo(new.template, verdict.best)
    return _Lookalike(index.person(verdict.best).name, closest, index.store.source(closest))


def _replaced(index: Index, new: Reviewed, others: Sequence[StoredPhoto]) -> tuple[EnrolmentWarning, ...]:
    """A file that now holds another face was most likely corrected, so the doubt falls on the old photo."""
    return tuple(
        EnrolmentWarning(
            "replaced_photo",
            f"This file held another face when it was enrolled as photo {old.id} of {new.name}. "
            "That face still matches until the old photo is erased.",
            old.id,
        )
        for old in others
        if new.is_file
        and old.id < new.photo.id
        and namesakes.is_same_file(old.source, new.photo.source)
        and not _fits(index, new.template, [old])
    )


def _doubts(new: Reviewed, other: _Lookalike | None, unlike: bool) -> tuple[EnrolmentWarning, ...]:
    undo = "If it is someone else, erase the photo."
    if other and unlike:
        code = "wrong_person"
        message = f"This looks like {other.name}, and unlike the other photos of {new.name}. {undo}"
    elif other:
        code = "same_person"
        message = (
            f"This photo of {new.name} looks like {other.name} in {other.source}. "
            f"If they are one person, merge them. {undo}"
        )
    elif unlike:
        code, message = "unlike_others", f"This looks unlike the other photos of {new.name}. {undo}"
    else:
        return ()
    return (EnrolmentWarning(code, message, new.photo.id, other.name if other else None),)
