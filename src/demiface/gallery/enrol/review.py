"""Notices a photo in the wrong person's folder, one person under two names, and a photo that was replaced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from demiface.gallery.enrol import namesakes
from demiface.gallery.enrol.namesakes import FEW_STRAYS, MOST_STRAYS, PackedFace
from demiface.gallery.index import Index
from demiface.gallery.store.photos import StoredPhoto
from demiface.pipeline import Recipe
from demiface.results import EnrolmentWarning
from demiface.scoring.searcher import Searcher, Verdict
from demiface.types import Outcome, Template

# Stricter than a search, or an import of a thousand people would raise ten false alarms.
LOOKALIKE_RATE = 0.001
FIRST_MADE_UP_ID = 2**62
"""A dry run gives out ids from this number up. No gallery reaches it, and results do not show such ids."""


class Reviewed(NamedTuple):
    """`others` are the person's other photos. `is_file` tells a path from an upload's name."""

    name: str
    photo: StoredPhoto
    template: Template
    is_file: bool
    others: Sequence[tuple[StoredPhoto, PackedFace]]


@dataclass(frozen=True)
class Lookalike:
    name: str
    photo: int
    source: str
    score: float


def review(
    recipe: Recipe, photos: Sequence[Reviewed], lookalike_of: Callable[[Reviewed], Lookalike | None]
) -> list[tuple[EnrolmentWarning, ...]]:
    """The warnings for each of these photos."""
    judged = {
        new.photo.id: not namesakes.resembles(recipe, new.template, [face for _, face in new.others])
        for new in photos
        if new.others
    }
    unlike = {photo for photo, verdict in judged.items() if verdict}
    if len(unlike) > max(FEW_STRAYS, MOST_STRAYS * len(judged)):
        unlike = set()
    warnings: list[tuple[EnrolmentWarning, ...]] = []
    for new in photos:
        other = lookalike_of(new)
        if other and other.photo in unlike and new.photo.id not in unlike:
            other = None  # the other photo is the misplaced one, and gets the warning
        replaced = _replaced(recipe, new)
        warnings.append(replaced + _doubts(new, other, new.photo.id in unlike and not replaced))
    return warnings


def lookalike_in(index: Index, new: Reviewed) -> Lookalike | None:
    """Someone else in the gallery whom this photo would be taken for."""
    with index.lock:
        own = index.people.number_of(new.photo.person)
        without = [] if own is None else [own]
        if len(index.people) == len(without) or not (found := search(index.searcher, new.template, without)):
            return None
        closest = index.closest_photo(new.template, found.best)
        return Lookalike(index.person(found.best).name, closest, index.store.source(closest), found.score)


def search(searcher: Searcher, template: Template, without: Sequence[int]) -> Verdict | None:
    verdict = searcher.search([template], LOOKALIKE_RATE, without=without)
    # Inconclusive counts too: that is the answer when one person has three names.
    return None if verdict.outcome is Outcome.NO_MATCH or verdict.score < verdict.threshold else verdict


def _replaced(recipe: Recipe, new: Reviewed) -> tuple[EnrolmentWarning, ...]:
    """A file that now holds another face was most likely corrected, so the warning names the old photo."""
    return tuple(
        EnrolmentWarning(
            "replaced_photo",
            f"This file held another face when it was enrolled as photo {old.id} of {new.name}. "
            "That face still matches until the old photo is erased.",
            old.id,
        )
        for old, face in new.others
        if new.is_file
        and old.id < new.photo.id
        and namesakes.is_same_file(old.source, new.photo.source)
        and not namesakes.fits(recipe, new.template, [face])
    )


def _doubts(new: Reviewed, other: Lookalike | None, unlike: bool) -> tuple[EnrolmentWarning, ...]:
    undo = "If it is someone else, erase the photo."
    merge = f"If they are one person, merge them. {undo}"
    if new.photo.id >= FIRST_MADE_UP_ID:
        undo, merge = "If it is someone else, leave the photo out.", "If they are one person, use one name."
    if other and unlike:
        code = "wrong_person"
        message = f"This looks like {other.name}, and unlike the other photos of {new.name}. {undo}"
    elif other:
        code = "same_person"
        message = f"This photo of {new.name} looks like {other.name} in {other.source}. {merge}"
    elif unlike:
        code, message = "unlike_others", f"This looks unlike the other photos of {new.name}. {undo}"
    else:
        return ()
    return (EnrolmentWarning(code, message, new.photo.id, other.name if other else None),)
