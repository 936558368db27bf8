"""The routes. Each reads its form on the event loop, and hands the library's work to a thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from demiface import api
from demiface.explain.cards import sheet_of
from demiface.explain.markup import article
from demiface.gallery import Gallery
from demiface.results import Attempt, PhotoResult
from demiface.service import schema
from demiface.service.refusals import Refusal, status_for
from demiface.service.settings import Settings
from demiface.service.uploads import read_form


@dataclass(frozen=True)
class Desk:
    """What the routes work with."""

    gallery: Gallery
    settings: Settings
    threads: Executor

    async def run(self, work: Callable[[], JSONResponse]) -> JSONResponse:
        return await asyncio.wrap_future(self.threads.submit(work))

    async def search(self, request: Request, explain: bool, work: Callable[[], PhotoResult]) -> JSONResponse:
        kiosk = request.state.kiosk
        if kiosk and explain:
            raise Refusal(403, "kiosk", "An explanation shows enrolled people, so the kiosk token gets none.")

        def answer() -> JSONResponse:
            line = work()
            if kiosk:
                line = replace(line, faces=tuple(replace(face, candidates=()) for face in line.faces))
            body = line.to_dict() | ({"explanation": article(sheet_of(line))} if explain else {})
            return JSONResponse(body, status_for(line.error) if line.error else 200)

        return await self.run(answer)


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


AtDesk = Annotated[Desk, Depends(_desk)]
router = APIRouter(
    # The guard has checked the token already. This only puts it in the description.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={
        "4XX": {"model": schema.Refused, "description": "The request cannot be used; `error` says why."},
        503: {"model": schema.Refused, "description": "Busy. Send it again."},
    },
    generate_unique_id_function=lambda route: route.name,
)


@router.post("/identify", response_model=schema.Search, openapi_extra=schema.upload())
async def identify(
    request: Request, desk: AtDesk, options: Annotated[schema.IdentifyOptions, Query()]
) -> JSONResponse:
    """Who is in the photo? Several uploads are frames of one attempt, and get one decision."""
    photos = (await read_form(request, desk.settings)).photos
    asked: dict[str, Any] = options.model_dump() | {"false_match": desk.settings.false_match}

    def work() -> PhotoResult:
        if len(photos) > 1:
            return desk.gallery.identify_together(photos, **asked).line
        (line,) = desk.gallery.identify_all(photos, **asked)
        return line

    return await desk.search(request, options.explain, work)


@router.post("/verify", response_model=schema.Search, openapi_extra=schema.upload(named=True))
async def verify(
    request: Request, desk: AtDesk, options: Annotated[schema.VerifyOptions, Query()]
) -> JSONResponse:
    """Is this the person they claim to be? Only an `outcome` of `match` means yes; the status does not."""
    form = await read_form(request, desk.settings, named=True)
    asked: dict[str, Any] = options.model_dump() | {"false_match": desk.settings.verify_false_match}
    return await desk.search(
        request, options.explain, lambda: desk.gallery.verify_together(form.name, form.photos, **asked).line
    )


@router.post("/check", response_model=schema.Check, openapi_extra=schema.upload())
async def check(
    request: Request, desk: AtDesk, options: Annotated[schema.CheckOptions, Query()]
) -> JSONResponse:
    """Which parts of each face are covered? Of several frames, the last with a face gives the answer."""
    photos = (await read_form(request, desk.settings)).photos

    def work() -> PhotoResult:
        lines = api.check_all(
            photos,
            recipe=desk.gallery.recipe,
            models=desk.gallery.models,
            network=desk.gallery.network,
            **options.model_dump(),
        )
        return Attempt(tuple(lines)).line

    return await desk.search(request, options.explain, work)


@router.get("/people", response_model=list[schema.Person])
async def list_people(desk: AtDesk) -> JSONResponse:
    """Everyone who is enrolled, in order of name."""
    return await desk.run(lambda: JSONResponse([person.to_dict() for person in desk.gallery.people()]))


@router.post(
    "/people",
    status_code=201,
    response_model=schema.Enrolment,
    responses={200: {"model": schema.Enrolment, "description": "This photo was there already."}},
    openapi_extra=schema.upload(named=True, several=False),
)
async def enrol(
    request: Request, desk: AtDesk, options: Annotated[schema.EnrolOptions, Query()]
) -> JSONResponse:
    """Enrol one photo, of a new person or a known one. It is on disk when the answer comes."""
    form = await read_form(request, desk.settings, named=True)
    if len(form.photos) > 1:
        raise Refusal(422, "several_photos", "Enrol one photo with each request, so each gets its answer.")

    def work() -> JSONResponse:
        (line,) = desk.gallery.enrol_all([(form.name, form.photos[0])], face=options.face)
        return JSONResponse(
            line.to_dict(), status_for(line.error) if line.error else 201 if line.added else 200
        )

    return await desk.run(work)


@router.delete("/people/{id}", response_model=schema.Erased)
async def erase(id: int, desk: AtDesk, options: Annotated[schema.EraseOptions, Query()]) -> JSONResponse:
    """Erase a person, or one of their photos, leaving no trace in the gallery's file."""
    return await desk.run(lambda: JSONResponse({"erased": desk.gallery.remove(id, photo=options.photo)}))
