"""What the library returns, and the JSON line that the command prints for it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, NoReturn

from demiface.errors import PhotoError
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

# Control characters, marks that reorder text, and the bytes of a file name that is not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Drawable:
    draw: ClassVar[Callable[[Any], str]]
    """Set by the package, since the code that draws stands above this file."""

    def _repr_html_(self) -> str:
        return Drawable.draw(self)


class _NeitherTrueNorFalse:
    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A result is neither true nor false. Test what you mean, such as `result.outcome == 'match'`."
        )


def _problem(problem: Problem | None) -> dict[str, str] | None:
    return asdict(problem) if problem else None


@dataclass(frozen=True, eq=False)
class Support:
    """What the best candidate's score rests on. `enrolled` is the crop of their most similar photo."""

    person: str
    score: float
    explain: Callable[[], Evidence] = field(repr=False)
    enrolled: Pixels = field(repr=False)
    enrolled_source: str

    @cached_property
    def evidence(self) -> Evidence:
        """Computed when it is first read, since it takes further passes of the network."""
        return self.explain()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"evidence": self.evidence, "explain": None}


@dataclass(frozen=True)
class Result(Drawable, _NeitherTrueNorFalse):
    """One face. `outcome` is None where nobody was searched for, and `person` unless it is a match.

    `landmarks` (5, 2) are x and y of the eyes, nose tip and mouth corners, in the photo's pixels. `score` is
    the best candidate's. `embedding` is given by `demiface.embed` alone. `crop`, `support` and the occlusion's outline are kept only when an explanation was asked for.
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
    quality: Quality = field(default_factory=Quality)
    landmarks: Floats | None = field(default=None, repr=False, compare=False)
    embedding: Floats | None = field(default=None, repr=False, compare=False)
    crop: Crop | None = field(default=None, repr=False, compare=False)
    support: Support | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        face: dict[str, Any] = {"box": list(self.box)}
        if self.outcome is not None:
            face |= {
                "outcome": self.outcome.value,
                "person": self.person,
                "reason": _problem(self.reason),
                "threshold": None if self.threshold is None else round(self.threshold, 4),
                "candidates": [
                    {"person": one.person, "score": round(one.score, 4)} for one in self.candidates
                ],
            }
        face["occlusion"] = {
            "covered": bool(self.occlusion.covered),
            "fraction": round(float(self.occlusion.fraction), 3),
            "parts": list(self.occlusion.parts),
            "unseen": list(self.occlusion.unseen),
        }
        measures = {name: round(float(value), 3) for name, value in self.quality.measures.items()}
        face["quality"] = {"usable": self.quality.usable, "problems": list(self.quality.problems), **measures}
        return face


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

    def to_dict(self) -> dict[str, Any]:
        faces = [face.to_dict() for face in self.faces]
        return {"path": self.path, "recipe": self.recipe, "error": _problem(self.error), "faces": faces}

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
        """The faces. A photo without any gives none; one that was refused raises PhotoError."""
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

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"passed": self.passed, "reason": _problem(self.reason)}


@dataclass(frozen=True)
class Enrolment(PhotoResult):
    """A photo offered to a gallery. `id` is None if it was refused; `added` is false if it was there."""

    person: str
    person_id: int | None = None
    id: int | None = None
    added: bool = False
    warnings: tuple[Problem, ...] = ()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return super().problems + self.warnings

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "person": self.person,
            "person_id": self.person_id,
            "id": self.id,
            "added": self.added,
            "warnings": [_problem(warning) for warning in self.warnings],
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
    """Of its quality. A photo with any supports no match."""


@dataclass(frozen=True)
class Person:
    """`id` stays through a renaming, and is never given to anyone else."""

    id: int
    name: str
    photos: tuple[EnrolledPhoto, ...]

    @property
    def never_seen(self) -> tuple[str, ...]:
        return tuple(part for part in PARTS if all(part in photo.hidden for photo in self.photos))

    def to_dict(self) -> dict[str, Any]:
        photos = [
            {
                "id": one.id,
                "source": one.source,
                "added": one.added.isoformat(),
                "hidden": list(one.hidden),
                "problems": list(one.problems),
            }
            for one in self.photos
        ]
        return {"id": self.id, "person": self.name, "photos": photos, "never_seen": list(self.never_seen)}


def in_words(items: tuple[str, ...] | list[str]) -> str:
    """As in "eyes, nose and mouth"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
