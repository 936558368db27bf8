"""From described faces to results."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demiface.batch import Look, Plan, Sighting
from demiface.errors import UsageError
from demiface.gallery.index import Index
from demiface.results import Attempt, PhotoResult, Result
from demiface.store.records import Stale
from demiface.types import Candidate, Outcome, Problem, Verdict

SEARCH_FALSE_MATCH = 0.01
VERIFY_FALSE_MATCH = 0.001
EMPTY_GALLERY = Problem("empty_gallery", "The gallery is empty. Enrol someone first.")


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


def decided(result: Result, verdict: Verdict, name: str | None, candidates: tuple[Candidate, ...]) -> Result:
    return replace(
        result,
        outcome=verdict.outcome,
        person=name if verdict.outcome is Outcome.MATCH else None,
        reason=verdict.reason,
        threshold=float(verdict.threshold) if math.isfinite(verdict.threshold) else None,
        candidates=candidates,
    )


def each_face(index: Index, look: Look, plan: Plan, question: Question) -> PhotoResult:
    answers = [_answer(index, [sighting], plan, question) for sighting in look.sightings]
    return look.line(plan, _named_once(answers))


def one_attempt(index: Index, looks: Sequence[Look], plan: Plan, question: Question) -> Attempt:
    return together(looks, plan, lambda frames: _answer(index, frames, plan, question)[0])


def together(looks: Sequence[Look], plan: Plan, decide: Callable[[Sequence[Sighting]], Result]) -> Attempt:
    """`decide` gives the last frame's result, and the other frames share its decision."""
    frames = [sighting for look in looks for sighting in look.sightings]
    if not frames:
        return Attempt(tuple(look.line(plan, ()) for look in looks))
    answer = decide(frames)

    def on(frame: Sighting) -> Result:
        if frame is frames[-1]:
            return answer
        own = frame.result(plan)
        return replace(answer, box=own.box, occlusion=own.occlusion, crop=own.crop, support=None)

    return Attempt(tuple(look.line(plan, map(on, look.sightings)) for look in looks))


def _answer(index: Index, frames: Sequence[Sighting], plan: Plan, question: Question) -> tuple[Result, float]:
    """The result for the last frame, and the score that it rests on."""
    result, templates = frames[-1].result(plan), [frame.template for frame in frames]
    if question.claim is not None:
        best = index.number(index.store.require(question.claim))
        if best is None:
            raise Stale
        verdict = index.roster.verify(templates, best, question.false_match)
        candidates: tuple[Candidate, ...] = (Candidate(index.name(best), float(verdict.scores[best])),)
    elif index.photos:
        verdict = index.roster.search(templates, question.false_match)
        best = int(np.argmax(verdict.scores)) if verdict.person is None else verdict.person
        candidates = index.candidates(verdict.scores, question.top)
    else:
        return replace(result, outcome=Outcome.NO_MATCH, reason=EMPTY_GALLERY), -math.inf
    score = float(verdict.scores[best])
    if plan.explain:
        result = replace(result, support=index.support(templates, best, score))
    return decided(result, verdict, index.name(best), candidates), score


def _named_once(answers: list[tuple[Result, float]]) -> list[Result]:
    """Of several faces that match one person, the best keeps the name."""
    results = [result for result, _ in answers]
    named: set[str] = set()
    for number in sorted(range(len(answers)), key=lambda number: -answers[number][1]):
        if (person := results[number].person) in named:
            reason = Problem(
                "named_twice",
                "Another face in this photo fits the same person better. Photograph them apart.",
            )
            results[number] = replace(
                results[number], outcome=Outcome.INCONCLUSIVE, person=None, reason=reason
            )
        elif person is not None:
            named.add(person)
    return results
