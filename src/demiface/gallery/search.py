"""Searching a gallery: turns analysed faces into results with names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from demiface.gallery.index import Index, has_expired
from demiface.gallery.store import photos as stored_photos
from demiface.gallery.store.records import Stale
from demiface.gallery.store.rows import Damaged
from demiface.pipeline.answers import Question, decided, together, unnamed
from demiface.pipeline.photo import Analysis, DetectedFace, Plan
from demiface.results import Attempt, PhotoResult, Result
from demiface.scoring import policy
from demiface.types import Floats


def each_face(index: Index, photo: Analysis, plan: Plan, question: Question) -> PhotoResult:
    return photo.photo_result(
        plan, _named_once([answer(index, [face], plan, question) for face in photo.faces])
    )


def one_attempt(index: Index, photos: Sequence[Analysis], plan: Plan, question: Question) -> Attempt:
    return together(photos, plan, lambda frames: answer(index, frames, plan, question))


def answer(index: Index, frames: Sequence[DetectedFace], plan: Plan, question: Question) -> Result:
    """One decision from these frames of one face. The result describes the last frame."""
    with index.lock:
        return _answer(index, frames, plan, question)


def _answer(index: Index, frames: Sequence[DetectedFace], plan: Plan, question: Question) -> Result:
    result, templates = frames[-1].result(plan), [frame.template for frame in frames]
    if question.claim is not None:
        result, person = replace(result, claimed=True), index.store.require(question.claim)
        if has_expired(person):
            return unnamed(result, policy.EXPIRED)
        if (claimed := index.people.number_of(person.id)) is None:
            if index.store.state() != index.state:
                raise Stale
            has_photos = stored_photos.of(index.store, person.id)  # if so, all of them are damaged
            return unnamed(result, policy.POOR_ENROLMENT if has_photos else policy.NO_PHOTO)
        verdict = index.searcher.verify(templates, claimed, question.false_match)
    elif len(expired := index.expired()) < len(index.people):
        verdict = index.searcher.search(templates, question.false_match, without=expired)
    else:
        return unnamed(result, policy.ALL_EXPIRED if index.state.people else policy.EMPTY_GALLERY)
    if math.isnan(verdict.score) or verdict.score == math.inf:
        raise Damaged("A template gives a score that is not a number.", templates=True)
    ranked = [verdict.best] if result.claimed else _highest(verdict.scores, question.top)
    best, *candidates = index.candidates([verdict.best, *ranked], verdict.scores)
    if plan.explain:
        result = replace(result, support=index.support(templates, verdict))
    return decided(result, verdict, best, tuple(candidates))


def _highest(scores: Floats, top: int) -> list[int]:
    """The numbers of the `top` people with the highest of these scores, best first."""
    best = np.argpartition(scores, -top)[-top:] if 0 < top < len(scores) else np.arange(len(scores))[:top]
    best = best[np.isfinite(scores[best])]
    return best[np.lexsort((best, -scores[best]))].tolist()


def _named_once(results: list[Result]) -> list[Result]:
    """If several faces in a photo match one person, only the highest score keeps the name."""
    named: set[str] = set()
    for number in sorted(range(len(results)), key=lambda number: -(results[number].score or -math.inf)):
        if (person := results[number].person) in named:
            results[number] = unnamed(results[number], policy.NAMED_TWICE)
        elif person is not None:
            named.add(person)
    return results
