"""From templates to results."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from demiface.errors import UsageError
from demiface.gallery.index import Index, has_expired
from demiface.gallery.store import photos as stored_photos
from demiface.gallery.store.records import Stale
from demiface.gallery.store.rows import Damaged
from demiface.parallel.batch import Analysis, DetectedFace, Plan
from demiface.results import Attempt, PhotoResult, Result
from demiface.scoring import policy
from demiface.scoring.searcher import Verdict
from demiface.types import Candidate, Outcome, Problem


@dataclass(frozen=True)
class Question:
    """Who is this? Or, with a `claim`, is it the person of that name?"""

    false_match: float
    top: int = 1
    claim: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.false_match < 1:
            raise UsageError(
                "bad_option",
                f"The false-match rate is a share between 0 and 1, such as 0.01, not {self.false_match}.",
            )
        if self.top < 0:
            raise UsageError("bad_option", f"The number of candidates cannot be {self.top}.")


def decided(result: Result, verdict: Verdict, best: Candidate, candidates: tuple[Candidate, ...]) -> Result:
    is_match = verdict.outcome is Outcome.MATCH
    return replace(
        result,
        outcome=verdict.outcome,
        person=best.person if is_match else None,
        label=best.label if is_match else None,
        reason=verdict.reason,
        threshold=verdict.threshold,
        score=verdict.score,
        candidates=candidates,
    )


def each_face(index: Index, photo: Analysis, plan: Plan, question: Question) -> PhotoResult:
    return photo.line(plan, _named_once([answer(index, [face], plan, question) for face in photo.faces]))


def one_attempt(index: Index, photos: Sequence[Analysis], plan: Plan, question: Question) -> Attempt:
    return together(photos, plan, lambda frames: answer(index, frames, plan, question))


def together(
    photos: Sequence[Analysis], plan: Plan, decide: Callable[[Sequence[DetectedFace]], Result]
) -> Attempt:
    """`decide` gives the last frame's result, and the other frames share its decision."""
    if plan.require_clear and (failed := next((photo for photo in photos if photo.error), None)):
        return Attempt(tuple(_refused_with(failed, photo).line(plan, ()) for photo in photos))
    frames = [face for photo in photos for face in photo.faces]
    if not frames:
        return Attempt(tuple(photo.line(plan, ()) for photo in photos))
    last = decide(frames)
    # The frames that are left may show only the other person.
    if any(photo.error and photo.error.code == "several_faces" for photo in photos):
        last = unnamed(last, policy.SEVERAL_FACES)
    decision = {
        name: getattr(last, name)
        for name in ("outcome", "person", "label", "claimed", "reason", "threshold", "score", "candidates")
    }

    def on(frame: DetectedFace) -> Result:
        return last if frame is frames[-1] else replace(frame.result(plan), **decision)

    return Attempt(tuple(photo.line(plan, map(on, photo.faces)) for photo in photos))


def answer(index: Index, frames: Sequence[DetectedFace], plan: Plan, question: Question) -> Result:
    """One decision on these frames of one face, as the last frame's result."""
    result, templates = frames[-1].result(plan), [frame.template for frame in frames]
    if question.claim is not None:
        result, person = replace(result, claimed=True), index.store.require(question.claim)
        if has_expired(person):
            return unnamed(result, policy.EXPIRED)
        if (claimed := index.number(person.id)) is None:
            if index.store.state() != index.state:
                raise Stale
            has_photos = stored_photos.of(index.store, person.id)  # which are then all damaged
            return unnamed(result, policy.POOR_ENROLMENT if has_photos else policy.NO_PHOTO)
        verdict = index.searcher.verify(templates, claimed, question.false_match)
    elif len(expired := index.expired()) < len(index.people):
        verdict = index.searcher.search(templates, question.false_match, without=expired)
    else:
        return unnamed(result, policy.ALL_EXPIRED if index.state.people else policy.EMPTY_GALLERY)
    if math.isnan(verdict.score) or verdict.score == math.inf:
        raise Damaged("A template gives a score that is not a number.", templates=True)
    best = index.candidate(verdict.best, verdict.score)
    if plan.explain:
        result = replace(result, support=index.support(templates, verdict))
    return decided(
        result, verdict, best, (best,) if result.claimed else index.candidates(verdict.scores, question.top)
    )


def _refused_with(failed: Analysis, photo: Analysis) -> Analysis:
    """Every frame of an attempt must pass the gate, so one that fails refuses the others too."""
    assert failed.error is not None
    problem = Problem(failed.error.code, f"Another frame, {failed.name}: {failed.error.message}")
    return photo if photo.error else replace(photo, error=problem)


def unnamed(result: Result, decision: policy.Decision) -> Result:
    return replace(result, outcome=decision.outcome, person=None, label=None, reason=decision.reason)


def _named_once(results: list[Result]) -> list[Result]:
    """Of several faces that match one person, the best keeps the name."""
    named: set[str] = set()
    for number in sorted(range(len(results)), key=lambda number: -(results[number].score or -math.inf)):
        if (person := results[number].person) in named:
            results[number] = unnamed(results[number], policy.NAMED_TWICE)
        elif person is not None:
            named.add(person)
    return results
