"""The shape of each JSON line. The `to_dict` methods return these, and /openapi.json is made from them."""

from typing import Literal, NotRequired

# Before Python 3.12, pydantic cannot read the standard library's.
from typing_extensions import TypedDict

Outcome = Literal["match", "no_match", "inconclusive"]


class Problem(TypedDict):
    code: str
    message: str


class Candidate(TypedDict):
    person: str
    label: str | None
    score: float


class Occlusion(TypedDict):
    """`parts` are covered and `unseen` lie outside the photo: forehead, eyes, nose or mouth."""

    covered: bool
    fraction: float
    parts: list[str]
    unseen: list[str]


class Quality(TypedDict):
    """Its measures stand beside these, each a number."""

    usable: bool
    problems: list[str]


class Decision(TypedDict, total=False):
    outcome: Outcome
    person: str | None
    label: str | None
    reason: Problem | None
    threshold: float | None
    candidates: list[Candidate]
    live: bool


class Face(Decision):
    """`box` is left, top, right and bottom, in pixels of the upright photo. Only a search has an outcome."""

    box: list[int]
    occlusion: Occlusion
    quality: Quality


class Photo(TypedDict):
    """`passed` and `reason` are given where a clear face was required."""

    path: str
    recipe: str
    error: Problem | None
    faces: list[Face]
    passed: NotRequired[bool]
    reason: NotRequired[Problem | None]


class EnrolmentWarning(Problem):
    photo: int | None
    other: str | None


class Enrolment(Photo):
    person: str
    label: str | None
    person_id: int | None
    id: int | None
    added: bool
    warnings: list[EnrolmentWarning]


class EnrolledPhoto(TypedDict):
    id: int
    source: str
    added: str
    hidden: list[str]
    problems: list[str]


class Person(TypedDict):
    id: int
    person: str
    label: str | None
    consent: str | None
    expires: str | None
    expired: bool
    photos: list[EnrolledPhoto]
    never_seen: list[str]


class Erasure(TypedDict):
    """`erased` counts photos, and `whole` says that the person went too."""

    erased: int
    person: str
    label: str | None
    person_id: int
    whole: bool


class CheckIn(TypedDict):
    time: str
    person: str
    label: str | None
    person_id: int
    id: int
    door: str | None
    direction: Literal["in", "out"] | None
    how: Literal["seen", "attended", "reception", "live"]


class _OfAVisit(TypedDict):
    visit: int
    box: list[int]
    outcome: Outcome | None
    person: str | None
    label: str | None
    reason: Problem | None


class FaceInView(_OfAVisit):
    """`outcome` is null until the visit is decided. `problems` and `covered` describe this frame."""

    problems: list[str]
    covered: list[str]


class Visit(_OfAVisit):
    """`live` says whether the face had shown itself live when the visit was decided."""

    start: float
    decided: float
    time: str | None
    live: bool
    occlusion: Occlusion
