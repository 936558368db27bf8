"""Visitors whom a kiosk has not recognised: reception checks them in, and may add their picture."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from PIL import Image
from pydantic import Field, StrictInt
from typing_extensions import TypedDict

from demiface.explain.markup import data_url
from demiface.gallery import Gallery
from demiface.io import lines
from demiface.io.sources import Source
from demiface.results import shown_name
from demiface.service.refusals import Refusal, line_response
from demiface.service.routes.check_ins import JOINED, record_check_in
from demiface.service.schema import StrictModel
from demiface.service.state import Service, ServiceState
from demiface.service.visitors import Visitor

router = APIRouter(prefix="/misses")


class Miss(TypedDict):
    """`face` is a data URL, and `usable` says whether it is good enough to enrol."""

    id: str
    door: str | None
    direction: Literal["in", "out"] | None
    in_view: bool
    seconds_left: float
    face: str
    usable: bool
    closest: list[lines.Person]


class Recognition(StrictModel):
    person_id: StrictInt = Field(description="Who reception says that the visitor is.")


class Agreement(Recognition):
    force: bool = Field(False, description="Store the face even if it does not fit that person's others.")


@router.get("")
async def list_misses(service: Service) -> list[Miss]:
    """The unrecognised visitors of the last minute who are not checked in, the oldest first."""
    waiting = service.cameras.visitors.waiting()
    # Every open page asks each second, so an empty answer does not wait for a thread.
    return await service.run(lambda: [_as_miss(service.gallery, one) for one in waiting]) if waiting else []


@router.get("/{id}")
async def show_miss(id: str, service: Service) -> Miss:
    """Once the visitor is checked in, `face` no longer changes."""
    return await service.run(lambda: _as_miss(service.gallery, _visitor(service, id)))


@router.post("/{id}/check-in", status_code=201, response_model=lines.CheckIn, responses=JOINED)
async def check_in_miss(id: str, said: Recognition, service: Service) -> JSONResponse:
    """Check the visitor in at their kiosk's door. The kiosk tells them so. No picture is stored."""

    def work() -> JSONResponse:
        with service.cameras.visitors.reception_lock:
            visitor = _visitor(service, id)
            _refuse_other_person(visitor, said.person_id)
            entry, is_new = record_check_in(
                service.gallery, said.person_id, None, visitor.door, visitor.direction
            )
            service.cameras.visitors.set_check_in(visitor, entry, is_new or visitor.is_new_entry)
        return JSONResponse(entry.to_dict(), 201 if is_new else 200)

    return await service.run(work)


@router.delete("/{id}/check-in")
async def take_back_check_in(id: str, service: Service) -> Miss:
    """The visitor waits again. Their entry is withdrawn, unless the person already had that entry."""

    def work() -> Miss:
        with service.cameras.visitors.reception_lock:
            visitor = _visitor(service, id)
            if visitor.check_in and visitor.is_new_entry:
                service.gallery.withdraw(visitor.check_in.id)
            service.cameras.visitors.set_check_in(visitor, None)
        return _as_miss(service.gallery, visitor)

    return await service.run(work)


@router.post(
    "/{id}/photo",
    status_code=201,
    response_model=lines.Enrolment,
    responses={200: {"model": lines.Enrolment, "description": "This picture was there already."}},
)
async def add_picture_of_miss(id: str, said: Agreement, service: Service) -> JSONResponse:
    """With the visitor's agreement, add their picture to the photos of the person they are checked in as."""

    def work() -> JSONResponse:
        with service.cameras.visitors.reception_lock:
            visitor = _visitor(service, id)
            if not visitor.check_in:
                raise Refusal(
                    409, "not_checked_in", "This visitor is not checked in, so their picture was not added."
                )
            _refuse_other_person(visitor, said.person_id)
            photo = Source(f"kiosk {datetime.now().astimezone():%Y-%m-%d %H.%M.%S}.png", visitor.picture())
            name = service.gallery.person(said.person_id).name
            (line,) = service.gallery.enrol_all([(name, photo)], face="central", force=said.force)
        return line_response(line, 201 if line.added else 200)

    return await service.run(work)


def _visitor(service: ServiceState, id: str) -> Visitor:
    if visitor := service.cameras.visitors.get(id):
        return visitor
    raise Refusal(404, "no_such_visitor", "This visitor has been recognised, or is forgotten after a minute.")


def _refuse_other_person(visitor: Visitor, person_id: int) -> None:
    if (entry := visitor.check_in) and entry.person_id != person_id:
        raise Refusal(
            409,
            "checked_in_as_other",
            f"This visitor is checked in as {shown_name(entry.person, entry.label)}, so nothing was changed. "
            "If that is wrong, withdraw that check-in first.",
        )


def _as_miss(gallery: Gallery, visitor: Visitor) -> Miss:
    closest = [gallery.person(one.person).to_dict() for one in visitor.closest if one.person in gallery]
    return Miss(
        id=visitor.id,
        door=visitor.door,
        direction=visitor.direction,
        in_view=visitor.in_view,
        seconds_left=round(visitor.seconds_left, 1),
        face=data_url(Image.fromarray(visitor.crop)),
        usable=visitor.usable,
        closest=closest,
    )
