"""What watching gives: a line for each visit, and the faces in view."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NoReturn

from demiface.io import lines
from demiface.results import Result, problem_line
from demiface.types import Box, Candidate, Occlusion, Outcome, Problem

if TYPE_CHECKING:
    from demiface.pipeline.photo import DetectedFace


@dataclass(frozen=True)
class Visit:
    """One person's time in view: a line of `watch --json`.

    `start` (when the face was first seen) and `decided` are seconds into the source. `time` is the time of
    the decision, or None for a recording. `live` says whether the face had shown itself live by then.
    `result` holds pictures, landmarks and candidates only for a match.
    """

    visit: int
    start: float
    decided: float
    time: datetime | None
    result: Result
    live: bool = False
    person_id: int | None = field(default=None, repr=False)

    def __bool__(self) -> NoReturn:
        raise TypeError("A visit is neither true nor false. Test `visit.outcome == 'match'`.")

    @property
    def box(self) -> Box:
        return self.result.box

    @property
    def outcome(self) -> Outcome:
        assert self.result.outcome is not None
        return self.result.outcome

    @property
    def person(self) -> str | None:
        return self.result.person

    @property
    def label(self) -> str | None:
        return self.result.label

    @property
    def reason(self) -> Problem | None:
        return self.result.reason

    @property
    def occlusion(self) -> Occlusion:
        return self.result.occlusion

    def to_dict(self) -> lines.Visit:
        return {
            "visit": self.visit,
            "start": round(self.start, 2),
            "decided": round(self.decided, 2),
            "time": self.time.strftime("%Y-%m-%dT%H:%M:%SZ") if self.time else None,
            "box": list(self.box),
            "outcome": self.outcome.value,
            "person": self.person,
            "label": self.label,
            "reason": problem_line(self.reason),
            "live": self.live,
            "occlusion": self.result.to_dict()["occlusion"],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict())


@dataclass(frozen=True)
class FaceInView:
    """A face of one frame. It has its visit's `decision` only if this frame confirms who it is.

    `hint` says why it has no name so far. `problems` are this frame's codes of poor quality, and `covered`
    the parts that are covered in it. `matched_id` is the id of the person whom the face matches. It is also
    set while the name waits for liveness, so it must not be shown to the visitor.

    A face that takes another's place shares its `visit` number until they are told apart. Two faces have
    the same `face_key` only if they look alike.
    """

    visit: int
    box: Box
    decision: Visit | None = None
    hint: Problem | None = None
    problems: tuple[str, ...] = ()
    covered: tuple[str, ...] = ()
    matched_id: int | None = field(default=None, repr=False)
    face_key: object = field(default=None, repr=False, compare=False)

    def to_dict(self) -> lines.FaceInView:
        decision = self.decision
        reason = self.hint if decision is None else decision.reason
        return {
            "visit": self.visit,
            "box": list(self.box),
            "outcome": None if decision is None else decision.outcome.value,
            "person": None if decision is None else decision.person,
            "label": None if decision is None else decision.label,
            "reason": problem_line(reason),
            "problems": list(self.problems),
            "covered": list(self.covered),
        }


@dataclass(frozen=True)
class Unmatched:
    """A visit that matches nobody so far: its best `face`, that frame's time, and the closest people."""

    face_key: object
    seconds: float
    face: DetectedFace
    closest: tuple[Candidate, ...]


@dataclass(frozen=True)
class Sighting:
    """A matched face, for the log. `named` is false while the name waits for liveness."""

    person_id: int
    named: bool
    live: bool
    time: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True)
class View:
    """What one frame shows, and the visits that it decided."""

    seconds: float
    faces: tuple[FaceInView, ...] = ()
    decided: tuple[Visit, ...] = ()
