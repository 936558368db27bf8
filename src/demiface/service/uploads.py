"""Reads a request's multipart form. Uploads stay in memory, and are never written to disk."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PureWindowsPath

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from demiface.io.sources import Source
from demiface.service.refusals import Refusal
from demiface.service.settings import MOST_FRAMES

_UPLOAD_ADVICE = "Upload the photo's bytes as a multipart file named {0}, as curl -F {0}=@FILE does."


@dataclass(frozen=True)
class Form:
    """Each photo has the file name that its sender gave. That name is only shown, never used as a path."""

    photos: list[Source]
    reference: Source | None
    fields: dict[str, str]

    @property
    def name(self) -> str:
        if "name" not in self.fields:
            raise Refusal(422, "no_name", "Send the person's name as a text field named name.")
        return self.fields["name"]

    @property
    def only_photo(self) -> Source:
        if len(self.photos) > 1:
            raise Refusal(422, "several_photos", "Send one photo with each request, so each gets its answer.")
        return self.photos[0]


class _InMemory(MultiPartParser):
    # Starlette would move an upload of over 1 MB to a temporary file. Zero means never.
    spool_max_size = 0


async def read_form(request: Request, *allowed: str) -> Form:
    """`allowed` are the fields that the route takes beside `photo`."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Refusal(415, "not_an_upload", _UPLOAD_ADVICE.format("photo"))
    parser = _InMemory(
        request.headers, request.stream(), max_files=MOST_FRAMES + 1, max_fields=8, max_part_size=4096
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Refusal(400, "bad_form", f"{error.message} {_UPLOAD_ADVICE.format('photo')}") from None
    except FormParserError:  # older releases of Starlette let it through
        raise Refusal(400, "bad_form", f"The form is broken. {_UPLOAD_ADVICE.format('photo')}") from None
    try:
        return _validated(form, allowed)
    finally:
        await form.close()


def _validated(form: FormData, allowed: tuple[str, ...]) -> Form:
    photos = _photos(form, "photo")
    if not photos:
        raise Refusal(422, "no_photo", _UPLOAD_ADVICE.format("photo"), "photo")
    if len(photos) > MOST_FRAMES:
        raise Refusal(400, "bad_form", f"A request may hold {MOST_FRAMES} photos.", "photo")
    # A name sent to /identify by mistake must not pass for a verification.
    if unknown := sorted(set(form) - {"photo", *allowed}):
        raise Refusal(422, "unknown_field", f"This route takes no field named {unknown[0][:40]!r}.")
    references = _photos(form, "reference")
    if len(references) > 1:
        raise Refusal(422, "several_photos", "Send one reference photo.", "reference")
    fields = {}
    for field in set(form) - {"photo", "reference"}:
        text, *others = form.getlist(field)
        if others or not isinstance(text, str):
            code = "no_name" if field == "name" else "bad_option"
            raise Refusal(422, code, f"Send {field} once, as a text field.")
        fields[field] = text
    return Form(photos, references[0] if references else None, fields)


def _photos(form: FormData, field: str) -> list[Source]:
    photos = []
    for file in form.getlist(field):
        if not isinstance(file, UploadFile):
            raise Refusal(
                422,
                "not_an_upload",
                f"The service opens no path or URL. {_UPLOAD_ADVICE.format(field)}",
                field,
            )
        # PureWindowsPath splits at both kinds of slash.
        photos.append(Source(PureWindowsPath(file.filename or "").name[-200:] or field, file.file.read()))
    return photos
