"""The options that routes take, and the shapes of their answers as /openapi.json states them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from demiface.service.settings import MOST_FRAMES
from demiface.types import Box, Candidate, Outcome, Problem

Part = Literal["forehead", "eyes", "nose", "mouth"]


class _Exact(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EnrolOptions(_Exact):
    face: Literal["central", "largest"] | None = Field(None, description="Use this one face of each photo.")


class VerifyOptions(EnrolOptions):
    explain: bool = Field(False, description="Add `explanation`. Not for the kiosk token.")


class IdentifyOptions(VerifyOptions):
    top: int = Field(3, ge=0, le=100, description="Candidates listed for each face.")


class CheckOptions(VerifyOptions):
    require_clear: bool = Field(False, description="Add `passed` and `reason`, as a gate for ID photos.")


class EraseOptions(_Exact):
    photo: int | None = Field(None, description="Erase only the photo with this id.")


class Occlusion(_Exact):
    covered: bool
    fraction: float
    parts: list[Part]
    unseen: list[Part]


class Face(_Exact):
    box: Box = Field(description="Left, top, right and bottom, in pixels of the upright photo.")
    occlusion: Occlusion


class SearchedFace(Face):
    outcome: Outcome
    person: str | None
    reason: Problem | None
    threshold: float | None
    candidates: list[Candidate] = Field(description="Empty for the kiosk token.")


class _Line(_Exact):
    path: str = Field(description="The upload's file name.")
    recipe: str
    error: Problem | None


class _Explained(_Line):
    explanation: str | None = Field(None, description="An HTML fragment, if it was asked for.")


class Search(_Explained):
    faces: list[SearchedFace]


class Check(_Explained):
    faces: list[Face]
    passed: bool | None = None
    reason: Problem | None = None


class Enrolment(_Line):
    faces: list[Face]
    person: str
    person_id: int | None
    id: int | None
    added: bool
    warnings: list[Problem]


class Photo(_Exact):
    id: int
    source: str
    added: datetime
    hidden: list[Part]


class Person(_Exact):
    id: int
    person: str
    photos: list[Photo]
    never_seen: list[Part]


class Erased(_Exact):
    erased: int = Field(description="How many photos.")


class Health(_Exact):
    status: Literal["ok"]


class Refused(BaseModel):
    """If a photo is the cause, this is that photo's whole line."""

    error: Problem


def upload(*, named: bool = False, several: bool = True) -> dict[str, Any]:
    """A multipart body. The routes read it themselves, so FastAPI cannot describe it."""
    file = {"type": "string", "format": "binary"}
    frames = {"type": "array", "items": file, "minItems": 1, "maxItems": MOST_FRAMES}
    fields = {"photo": frames if several else file} | ({"name": {"type": "string"}} if named else {})
    form = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}
