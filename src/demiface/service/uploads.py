"""A request's form, held in memory only."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from pathlib import PureWindowsPath

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from demiface.io.sources import Source
from demiface.service.guard import too_large
from demiface.service.refusals import Refusal
from demiface.service.settings import MOST_FRAMES, Settings

_HOW = "Upload the photo's bytes as a multipart file named photo, as curl -F photo=@FILE does."


@dataclass(frozen=True)
class Form:
    """Each photo is named as its sender named it. That name is shown, and never opened."""

    photos: list[Source]
    name: str


class _InMemory(MultiPartParser):
    # Starlette would move an upload of over 1 MB to a temporary file. Zero means never.
    spool_max_size = 0


async def read_form(request: Request, settings: Settings, *, named: bool = False) -> Form:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Refusal(415, "not_an_upload", _HOW)
    parser = _InMemory(
        request.headers, _body(request, settings), max_files=MOST_FRAMES, max_fields=8, max_part_size=4096
    )
    try:
        async with asyncio.timeout(settings.upload_seconds):
            form = await parser.parse()
    except MultiPartException as error:
        raise Refusal(400, "bad_form", f"{error.message} {_HOW}") from None
    except (TimeoutError, ClientDisconnect):
        raise Refusal(
            408, "upload_unfinished", f"The upload did not arrive within {settings.upload_seconds:g} s."
        ) from None
    try:
        return _understood(form, named)
    finally:
        await form.close()


async def _body(request: Request, settings: Settings) -> AsyncGenerator[bytes, None]:
    """A chunked request states no length, so count what arrives."""
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > settings.most_bytes:
            raise too_large(settings)
        yield chunk


def _understood(form: FormData, named: bool) -> Form:
    files = form.getlist("photo")
    if not files:
        raise Refusal(422, "no_photo", _HOW)
    photos = []
    for file in files:
        if not isinstance(file, UploadFile):
            raise Refusal(422, "not_an_upload", f"The service opens no path or URL. {_HOW}")
        # This flavour of path splits at either kind of slash.
        photos.append(Source(PureWindowsPath(file.filename or "").name[-200:] or "photo", file.file.read()))
    # A name sent to /identify by mistake must not pass for a verification.
    if unknown := sorted(set(form) - ({"photo", "name"} if named else {"photo"})):
        raise Refusal(422, "unknown_field", f"This route takes no field named {unknown[0][:40]!r}.")
    names = form.getlist("name")
    if not named:
        return Form(photos, "")
    if len(names) != 1 or not isinstance(names[0], str):
        raise Refusal(422, "no_name", "Send the person's name, once, as a text field named name.")
    return Form(photos, names[0])
