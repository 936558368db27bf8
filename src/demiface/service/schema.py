"""The routes' options, and the fields that they add to the library's JSON. /openapi.json is made of these."""

from datetime import date
from typing import Any, Literal, NotRequired

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StrictInt
from typing_extensions import TypedDict

from demiface.io import lines
from demiface.service.settings import MOST_FRAMES
from demiface.types import Box

_LARGEST = 10**9


class StrictModel(BaseModel):
    # A misspelt option is refused, not ignored.
    model_config = ConfigDict(extra="forbid")


class _FaceOptions(StrictModel):
    face: Literal["central", "largest"] | None = Field(None, description="Use this one face of each photo.")


class EnrolOptions(_FaceOptions):
    box: str | None = Field(
        None,
        pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){3}$",
        description="Use the face with this box, as /check gives it: left,top,right,bottom.",
    )
    force: bool = Field(False, description="Store the face even if it does not fit that person's others.")
    must_match: bool = Field(
        False, description="Refuse a known name, or someone's label, unless the face is recognised as theirs."
    )
    dry_run: bool = Field(False, description="Give the answer and its warnings, and store nothing.")
    require_clear: bool = Field(False, description="Refuse unless the photo passes the gate of /check.")

    @property
    def edges(self) -> Box | None:
        if self.box is None:
            return None
        left, top, right, bottom = map(int, self.box.split(","))
        return left, top, right, bottom


class SearchOptions(_FaceOptions):
    explain: bool = Field(False, description="Add `explanation`. Not for the kiosk token.")


class NamingOptions(SearchOptions):
    log: bool = Field(True, description="False keeps a match out of the log. Not for the kiosk token.")


class IdentifyOptions(NamingOptions):
    top: int = Field(3, ge=0, le=100, description="Candidates listed for each face.")


class VerifyOptions(NamingOptions):
    require_clear: bool = Field(False, description="Refuse unless every upload passes the gate of /check.")


class CheckOptions(SearchOptions):
    require_clear: bool = Field(False, description="Add `passed` and `reason`, as a gate for ID photos.")
    preview: bool = Field(
        False, description="Add the upright photo as a small `preview`, and its full `size`."
    )


class ListOptions(StrictModel):
    search: str = Field("", max_length=200, description="Parts of a name or label, in any order.")
    person: str | None = Field(None, description="Only the person with exactly this name.")
    offset: int = Field(0, ge=0, le=_LARGEST)
    limit: int | None = Field(None, ge=1, le=_LARGEST)


class PersonOptions(StrictModel):
    person: str | None = Field(None, description="Refuse unless the id belongs to the person with this name.")


class EraseOptions(PersonOptions):
    photo: int | None = Field(None, description="Erase only the photo with this id.")
    keep_person: bool = Field(False, description="Refuse if that is the person's last photo.")


class _Details(StrictModel):
    name: str = Field("", validation_alias=AliasChoices("name", "person"))
    label: str | None = None
    consent: date | None = None
    expires: date | None = None


class Changes(_Details):
    merge: bool = Field(False, description="If someone has the new name already, join this person to them.")


class Merge(_Details):
    other: StrictInt = Field(description="The id of the same person's other entry.")


class MergeOptions(PersonOptions):
    dry_run: bool = Field(False, description="Say what would be kept, and change nothing.")


class Merged(lines.Person):
    """A dry run adds `faces_differ`."""

    faces_differ: NotRequired[bool]


class Undo(StrictModel):
    photo: StrictInt | None = Field(None, description="The id of the photo that the enrolment added.")
    changed: dict[Literal["label", "consent", "expires"], tuple[str | None, str | None]] = Field(
        {}, description="The old and the new value of each detail that it changed."
    )
    keep_person: bool = Field(False, description="They were listed before, so they stay without a photo.")


class Search(lines.Photo):
    explanation: NotRequired[str]


class Check(Search):
    preview: NotRequired[str | None]
    size: NotRequired[tuple[int, int] | None]


class TokenAnswer(TypedDict):
    """`utc_offsets` is the service's zone: pairs of a Unix time and the offset in seconds from then on."""

    kiosk: bool
    kiosk_token: str
    log: bool
    most_bytes: int
    utc_offsets: list[tuple[int, int]]


class Health(TypedDict):
    status: Literal["ok"]


class Cause(lines.Problem):
    upload: NotRequired[Literal["photo", "reference"]]


class Refused(TypedDict):
    """If a photo is the cause, this is that photo's whole line."""

    error: Cause


def upload(*more: str, required: tuple[str, ...] = (), several: bool = True) -> dict[str, Any]:
    """A multipart body of `photo` and `more`. The routes parse it, so FastAPI cannot describe it."""
    file = {"type": "string", "format": "binary"}
    frames = {"type": "array", "items": file, "minItems": 1, "maxItems": MOST_FRAMES}
    fields = {"photo": frames if several else file}
    fields |= {name: file if name == "reference" else {"type": "string"} for name in more}
    form = {
        "type": "object",
        "properties": fields,
        "required": ["photo", *required],
        "additionalProperties": False,
    }
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}
