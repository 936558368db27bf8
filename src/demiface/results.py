"""What the library returns, and the JSON line that the command prints for it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, Literal, NoReturn, Self, cast

from demiface.errors import PhotoError
from demiface.io import lines
from demiface.types import (
    PARTS,
    Box,
    Candidate,
    Crop,
    Evidence,
    Floats,
    Occlusion,
    Outcome,
    Pixels,
    Problem,
    Quality,
)

DAMAGED = "damaged"
"""The problem of a stored photo whose bytes have changed in the gallery's file."""
# Control characters, marks that reorder text, and the bytes of a file name that is not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Drawable:
    """A result that a Jupyter notebook shows as a picture card."""

    def _repr_html_(self) -> str:
        from demiface import explain  # a higher layer, so it is imported only when a notebook asks

        return explain.html(self)  # type: ignore[arg-type]


class _NeitherTrueNorFalse:
    """Makes `if result:` an error. Otherwise it would be true even for a stranger."""

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A result is neither true nor false. Test what you mean, such as `result.outcome == 'match'`."
        )


def problem_line(problem: Problem | None) -> lines.Problem | None:
    return {"code": problem.code, "message": problem.message} if problem else None


@dataclass(frozen=True, eq=False)
class Support:
    """The evidence for the best candidate's score. `enrolled` is the crop of their most similar photo."""

    person: str
    score: float
    explain: Callable[[], Evidence] = field(repr=False)
    enrolled: Pixels = field(repr=False)
    enrolled_source: str
    label: str | None = None

    @cached_property
    def evidence(self) -> Evidence:
        """Computed when it is first read, since it takes further passes of the network."""
        return self.explain()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"evidence": self.evidence, "explain": None}


@dataclass(frozen=True)
class Result(Drawable, _NeitherTrueNorFalse):
    """The result for one face.

    `outcome` is None if no search was made, and `person` is None unless the outcome is a match. `score` is
    the best candidate's. `claimed` is true if that candidate was given by the caller of `verify`.
    `landmarks` (5, 2) are x and y of the eyes, nose tip and mouth corners, in the photo's pixels. Only
    `demiface.embed` sets `embedding`. `crop`, `support` and the occlusion's outline are kept only with
    `explain`. `live` is None unless liveness was asked for.
    """

    recipe: str
    box: Box
    occlusion: Occlusion
    outcome: Outcome | None = None
    person: str | None = None
    reason: Problem | None = None
    threshold: float | None = None
    candidates: tuple[Candidate, ...] = ()
    score: float | None = None
    label: str | None = None
    claimed: bool = False
    live: bool | None = None
    quality: Quality = field(default_factory=Quality)
    landmarks: Floats | None = field(default=None, repr=False, compare=False)
    embedding: Floats | None = field(default=None, repr=False, compare=False)
    crop: Crop | None = field(default=None, repr=False, compare=False)
    support: Support | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> lines.Face:
        measures = {name: round(float(value), 3) for name, value in self.quality.measures.items()}
        quality: lines.Quality = {"usable": self.quality.usable, "problems": list(self.quality.problems)}
        return {
            "box": list(self.box),
            **self._decision(),
            "occlusion": {
                "covered": bool(self.occlusion.covered),
                "fraction": round(float(self.occlusion.fraction), 3),
                "parts": list(self.occlusion.parts),
                "unseen": list(self.occlusion.unseen),
            },
            "quality": cast(lines.Quality, {**quality, **measures}),
        }

    def _decision(self) -> lines.Decision:
        if self.outcome is None:
            return {}
        decision: lines.Decision = {
            "outcome": self.outcome.value,
            "person": self.person,
            "label": self.label,
            "reason": problem_line(self.reason),
            "threshold": None if self.threshold is None else round(self.threshold, 4),
            "candidates": [
                {"person": one.person, "label": one.label, "score": round(one.score, 4)}
                for one in self.candidates
            ],
        }
        return decision if self.live is None else {**decision, "live": self.live}


class Results(Drawable, list[Result]):
    """The faces of one photo, the largest first. Empty if it has none."""


@dataclass(frozen=True)
class PhotoResult(Drawable, _NeitherTrueNorFalse):
    """One photo of a batch: a line of `--json`. `preview` is a small copy, kept only for an explanation."""

    path: str
    recipe: str
    error: Problem | None
    faces: tuple[Result, ...]
    preview: Pixels | None = field(default=None, repr=False, compare=False, kw_only=True)

    def to_dict(self) -> lines.Photo:
        faces = [face.to_dict() for face in self.faces]
        return {"path": self.path, "recipe": self.recipe, "error": problem_line(self.error), "faces": faces}

    @property
    def problems(self) -> tuple[Problem, ...]:
        """The error, or any warnings."""
        return (self.error,) if self.error else ()

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    def raise_error(self) -> None:
        """Raise PhotoError if the photo was refused or holds no face."""
        if self.error:
            raise PhotoError(self.error.code, f"{self.path}: {self.error.message}")

    def results(self) -> Results:
        """The faces, or an empty list if there are none. Raises PhotoError if the photo was refused."""
        if self.error and self.error.code != "no_face":
            self.raise_error()
        return Results(self.faces)


@dataclass(frozen=True)
class Clearance(PhotoResult):
    """An ID photo, which passes if it holds one face whose eyes, nose and mouth are in view."""

    reason: Problem | None

    @property
    def passed(self) -> bool:
        return self.reason is None

    def to_dict(self) -> lines.Photo:
        return {**super().to_dict(), "passed": self.passed, "reason": problem_line(self.reason)}


@dataclass(frozen=True)
class EnrolmentWarning(Problem):
    """`photo` is the id of the stored photo in doubt, and `other` the person whom it looks like, if any.

    In a dry run, `photo` is None for a photo that is not stored.
    """

    photo: int | None
    other: str | None = None


@dataclass(frozen=True)
class Enrolment(PhotoResult):
    """The result of enrolling a photo. `id` is None if it was refused.

    `added` is false if the photo was already stored. In a dry run, a photo that would be stored is `added`
    and has no `id`.
    """

    person: str
    person_id: int | None = None
    id: int | None = None
    added: bool = False
    warnings: tuple[EnrolmentWarning, ...] = ()
    label: str | None = None

    @property
    def problems(self) -> tuple[Problem, ...]:
        return super().problems + self.warnings

    def to_dict(self) -> lines.Enrolment:
        return {
            **super().to_dict(),
            "person": self.person,
            "label": self.label,
            "person_id": self.person_id,
            "id": self.id,
            "added": self.added,
            "warnings": [
                {"code": one.code, "message": one.message, "photo": one.photo, "other": one.other}
                for one in self.warnings
            ],
        }


@dataclass(frozen=True)
class Attempt(_NeitherTrueNorFalse):
    """Frames that were decided together. Every usable frame's line carries the one decision."""

    lines: tuple[PhotoResult, ...]

    @property
    def line(self) -> PhotoResult:
        """The line that stands for the attempt: the last usable frame's, or else the last."""
        return next((line for line in reversed(self.lines) if line.faces), self.lines[-1])

    @property
    def result(self) -> Result:
        """The decision. Raises PhotoError if no frame was usable."""
        self.line.raise_error()
        return self.line.faces[0]


@dataclass(frozen=True)
class EnrolledPhoto:
    """`hidden` are the parts that this photo does not show: covered, or outside it."""

    id: int
    source: str
    added: datetime
    hidden: tuple[str, ...]
    problems: tuple[str, ...] = ()
    """Quality problems, or DAMAGED. A photo with any problem is not used for a match."""


@dataclass(frozen=True)
class Person:
    """An enrolled person. `id` survives a renaming and is never reused. `expires` is the last valid day."""

    id: int
    name: str
    photos: tuple[EnrolledPhoto, ...]
    label: str | None = None
    consent: date | None = None
    expires: date | None = None

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < today()

    @property
    def never_seen(self) -> tuple[str, ...]:
        usable = [photo for photo in self.photos if not photo.problems]
        return tuple(part for part in PARTS if all(part in photo.hidden for photo in usable))

    def to_dict(self) -> lines.Person:
        photos: list[lines.EnrolledPhoto] = [
            {
                "id": one.id,
                "source": one.source,
                "added": one.added.isoformat(),
                "hidden": list(one.hidden),
                "problems": list(one.problems),
            }
            for one in self.photos
        ]
        return {
            "id": self.id,
            "person": self.name,
            "label": self.label,
            "consent": self.consent.isoformat() if self.consent else None,
            "expires": self.expires.isoformat() if self.expires else None,
            "expired": self.expired,
            "photos": photos,
            "never_seen": list(self.never_seen),
        }


@dataclass(frozen=True)
class Duplicate:
    """Two entries that may be the same person. `person` was enrolled after `other`."""

    person: str
    other: str
    score: float
    label: str | None
    other_label: str | None
    person_id: int
    other_id: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"score": round(self.score, 4)}


@dataclass(frozen=True)
class PeoplePage:
    """One page of a list of people. `total` counts everyone who fits the search, on all pages."""

    people: tuple[Person, ...]
    total: int


class Erasure(int):
    """The number of photos erased. `person` is their record before, and `whole` is true if it was erased."""

    person: Person
    whole: bool

    @classmethod
    def of(cls, photos: int, person: Person, whole: bool) -> Self:
        erasure = cls(photos)
        erasure.person, erasure.whole = person, whole
        return erasure

    def to_dict(self) -> lines.Erasure:
        return {
            "erased": int(self),
            "person": self.person.name,
            "label": self.person.label,
            "person_id": self.person.id,
            "whole": self.whole,
        }


@dataclass(frozen=True)
class CheckIn:
    """An entry of the log, with the person's present name and label.

    `how` is live, reception or attended for a check-in, and seen if the face was only recognised.
    """

    time: datetime
    person: str
    label: str | None
    person_id: int
    id: int = 0
    door: str | None = None
    direction: Literal["in", "out"] | None = None
    how: Literal["seen", "attended", "reception", "live"] = "attended"

    def to_dict(self) -> lines.CheckIn:
        return {
            "time": f"{self.time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "person": self.person,
            "label": self.label,
            "person_id": self.person_id,
            "id": self.id,
            "door": self.door,
            "direction": self.direction,
            "how": self.how,
        }


@dataclass(frozen=True)
class Change:
    """One line of `sync`.

    `change` is joined, left, expired, photo_added, photo_replaced, photo_removed, label, consent, expires or
    refused. `photo` is the id of a stored photo that is removed.
    """

    change: str
    person: str
    label: str | None = None
    path: str | None = None
    before: str | None = None
    after: str | None = None
    photo: int | None = None
    error: Problem | None = None
    warnings: tuple[EnrolmentWarning, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"warnings": [asdict(warning) for warning in self.warnings]}


def shown_name(person: str, label: str | None) -> str:
    return f"{label} ({person})" if label else person


def today() -> date:
    """The local date, by which people expire."""
    return date.today()


def in_words(items: tuple[str, ...] | list[str]) -> str:
    """Join items as in "eyes, nose and mouth"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def printable(text: str) -> str:
    """Escape the characters that could control a terminal or reorder text."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
