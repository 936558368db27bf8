"""Turns a searcher's verdict into the results that a caller gets, with or without a gallery."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from demiface.errors import UsageError
from demiface.pipeline.photo import Analysis, DetectedFace, Plan
from demiface.results import Attempt, Result
from demiface.scoring import policy
from demiface.scoring.searcher import Verdict
from demiface.types import Candidate, Outcome, Problem


@dataclass(frozen=True)
class Question:
    """The options of a search. With a `claim`, the face is verified against the person of that name."""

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
    """The result with the verdict filled in. It names the `best` candidate only for a match."""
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


def together(
    photos: Sequence[Analysis], plan: Plan, decide: Callable[[Sequence[DetectedFace]], Result]
) -> Attempt:
    """Make one decision for all the frames of an attempt.

    `decide` takes the faces of all frames and returns the last one's result. The other frames get a copy of
    its decision.
    """
    if plan.require_clear and (failed := next((photo for photo in photos if photo.error), None)):
        return Attempt(tuple(_refused_with(failed, photo).photo_result(plan, ()) for photo in photos))
    frames = [face for photo in photos for face in photo.faces]
    if not frames:
        return Attempt(tuple(photo.photo_result(plan, ()) for photo in photos))
    last = decide(frames)
    # If any frame shows two people, the usable frames may show the wrong one of them.
    if any(photo.error and photo.error.code == "several_faces" for photo in photos):
        last = unnamed(last, policy.SEVERAL_FACES)
    decision = {
        name: getattr(last, name)
        for name in ("outcome", "person", "label", "claimed", "reason", "threshold", "score", "candidates")
    }

    def result_of(frame: DetectedFace) -> Result:
        return last if frame is frames[-1] else replace(frame.result(plan), **decision)

    return Attempt(tuple(photo.photo_result(plan, map(result_of, photo.faces)) for photo in photos))


def _refused_with(failed: Analysis, photo: Analysis) -> Analysis:
    """Give `photo` the error of the `failed` frame. With `require_clear`, every frame must pass."""
    assert failed.error is not None
    problem = Problem(failed.error.code, f"Another frame, {failed.name}: {failed.error.message}")
    return photo if photo.error else replace(photo, error=problem)


def unnamed(result: Result, decision: policy.Decision) -> Result:
    """The result without a person, and with this outcome and reason instead of its own."""
    return replace(result, outcome=decision.outcome, person=None, label=None, reason=decision.reason)
