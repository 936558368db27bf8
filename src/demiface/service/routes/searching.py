"""The routes /identify, /verify and /check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from PIL import Image
from pydantic import Field

from demiface import api
from demiface.explain.cards import sheet_of
from demiface.explain.markup import article, data_url
from demiface.gallery import Gallery
from demiface.gallery.store.log_blocks import How
from demiface.io.sources import Source
from demiface.results import Attempt, Clearance, PhotoResult
from demiface.service import kiosk, schema
from demiface.service.refusals import Refusal, line_response
from demiface.service.state import Service, ServiceState
from demiface.service.uploads import Form, read_form
from demiface.types import FaceChoice

router = APIRouter()


class LiveVerifyOptions(schema.VerifyOptions):
    live: bool = Field(False, description="`photo` is a clip, or its frames. Match only a face that is live.")


@router.post("/identify", response_model=schema.Search, openapi_extra=schema.upload())
async def identify(
    request: Request, service: Service, options: Annotated[schema.IdentifyOptions, Query()]
) -> JSONResponse:
    """Who is in the photo? Several uploads are frames of one attempt, and get one decision."""
    photos = (await read_form(request)).photos
    asked: dict[str, Any] = {
        **options.model_dump(exclude={"log"}),
        "false_match": service.settings.false_match,
    }

    def respond(line: PhotoResult) -> JSONResponse:
        _record(service, line, options)
        return _answer(request, line, options.explain)

    _require_allowed(request, options)
    if len(photos) == 1:
        return await service.searches.identify(photos[0], asked, respond)
    return await service.run(lambda: respond(service.gallery.identify_together(photos, **asked).line))


@router.post("/verify", response_model=schema.Search, openapi_extra=schema.upload("name", "reference"))
async def verify(
    request: Request, service: Service, options: Annotated[LiveVerifyOptions, Query()]
) -> JSONResponse:
    """Is this the person enrolled as `name`, or else the one in `reference`, of which nothing is stored?

    Only an `outcome` of `match` means yes; the status does not.
    """
    form = await read_form(request, "name", "reference")
    if form.reference and "name" in form.fields:
        raise Refusal(422, "unknown_field", "Send a name or a reference photo, not both.")
    name = None if form.reference else form.name
    asked: dict[str, Any] = {"face": options.face, "false_match": service.settings.verify_false_match}
    if options.live:
        asked |= {"live": True, "require_clear": options.require_clear}

    def work() -> JSONResponse:
        if (
            options.require_clear
            and not options.live
            and (failed := _first_not_clear(service.gallery, form, options.face))
        ):
            return _answer(request, failed[0], upload=failed[1])
        if name is None:
            line, upload = _compared(form, **asked, **_recipe_of(service.gallery))
            return _answer(request, line, options.explain, upload)
        if request.state.kiosk:
            line = kiosk.verify(service.gallery, name, form.photos, **asked)
        else:
            line = service.gallery.verify_together(name, form.photos, explain=options.explain, **asked).line
        _record(service, line, options)
        return _answer(request, line, options.explain, "photo")

    _require_allowed(request, options)
    return await service.run(work)


@router.post("/check", response_model=schema.Check, openapi_extra=schema.upload())
async def check(
    request: Request, service: Service, options: Annotated[schema.CheckOptions, Query()]
) -> JSONResponse:
    """Which parts of each face are covered? Of several frames, the last with a face gives the answer.

    With `require_clear` every upload must pass, and the first that fails gives the answer.
    """
    photos = (await read_form(request)).photos

    def work() -> JSONResponse:
        drawn = options.explain or options.preview
        lines = _checked(service.gallery, photos, options.face, options.require_clear, drawn)
        failed = (line for line in lines if isinstance(line, Clearance) and not line.passed)
        line = next(failed, Attempt(lines).line)
        return _answer(request, line, options.explain, **(_preview(line) if options.preview else {}))

    _require_allowed(request, options)
    return await service.run(work)


def _require_allowed(request: Request, options: schema.SearchOptions) -> None:
    if request.state.kiosk and options.explain:
        raise Refusal(403, "kiosk", "An explanation shows enrolled people, so the kiosk token gets none.")
    if request.state.kiosk and isinstance(options, schema.NamingOptions) and not options.log:
        raise Refusal(403, "kiosk", "The kiosk token cannot keep a match out of the log.")


def _answer(
    request: Request, line: PhotoResult, explain: bool = False, upload: str | None = None, **more: Any
) -> JSONResponse:
    if request.state.kiosk:
        line = kiosk.without_candidates(line)
    if explain:
        more["explanation"] = article(sheet_of(line))
    return line_response(line, upload=upload, **more)


def _record(service: ServiceState, line: PhotoResult, options: schema.NamingOptions) -> None:
    if service.settings.log and options.log:
        for face in line.faces:
            if face.person:
                # A still photo does not prove that the person was present.
                how: How = "live" if face.live else "attended" if service.settings.attended else "seen"
                service.gallery.record(face.person, how=how)


def _recipe_of(gallery: Gallery) -> dict[str, Any]:
    return {"recipe": gallery.recipe, "models": gallery.models, "network": gallery.network}


def _checked(
    gallery: Gallery, photos: Sequence[Source], face: FaceChoice, require_clear: bool, explain: bool = False
) -> tuple[PhotoResult, ...]:
    asked = _recipe_of(gallery)
    return tuple(api.check_all(photos, face=face, require_clear=require_clear, explain=explain, **asked))


def _first_not_clear(gallery: Gallery, form: Form, face: FaceChoice) -> tuple[PhotoResult, str] | None:
    """For the first upload that fails the ID check: a line with that error, and the name of its field."""
    uploads = [form.reference, *form.photos] if form.reference else form.photos
    for source, line in zip(uploads, _checked(gallery, uploads, face, require_clear=True), strict=True):
        if isinstance(line, Clearance) and not line.passed:
            field = "reference" if source is form.reference else "photo"
            return PhotoResult(line.path, line.recipe, line.reason, ()), field
    return None


def _compared(form: Form, **asked: Any) -> tuple[PhotoResult, str]:
    """Verify the photos against the reference. Returns the line, and the field that any error is about."""
    assert form.reference is not None
    line = api.verify_together(form.reference, form.photos, **asked).line
    asked["live"] = False
    # To learn which upload caused the error, verify the reference against itself.
    if line.error and api.verify_together(form.reference, [form.reference], **asked).line.error:
        return replace(line, path=form.reference.name, preview=None), "reference"
    return line, "photo"


def _preview(line: PhotoResult) -> dict[str, Any]:
    crop = line.faces[0].crop if line.faces else None
    return {
        "preview": None if line.preview is None else data_url(Image.fromarray(line.preview)),
        "size": crop and list(crop.photo_size),
    }
