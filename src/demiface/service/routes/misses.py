"""Visitors whom a kiosk has not recognised: reception checks them in, and may add their picture."""

import time
from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from typing_extensions import TypedDict

from demiface.explain.markup import data_url
from demiface.gallery import Gallery
from demiface.io import lines
from demiface.io.sources import Source
from demiface.service.refusals import Refusal, line_response
from demiface.service.routes.check_ins import NewCheckIn, add_check_in
from demiface.service.state import Service, ServiceState
from demiface.service.visitors import HELD_SECONDS, Visitor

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


class Recognition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    person_id: StrictInt = Field(description="Who reception says that the visitor is.")


class Agreement(Recognition):
    force: bool = Field(False, description="Store the face even if it does not fit that person's others.")


@router.get("")
async def list_misses(service: Service) -> list[Miss]:
    """Those of the last minute who are not checked in, the oldest first."""
    waiting = service.cameras.visitors.waiting()
    # Every open page asks each second, so an empty answer does not wait for a thread.
    return await service.run(lambda: [_described(service.gallery, one) for one in waiting]) if waiting else []


@router.get("/{id}")
async def show_miss(id: str, service: Service) -> Miss:
    """Once the visitor is checked in, `face` no longer changes."""
    return await service.run(lambda: _described(service.gallery, _visitor(service, id)))


@router.post(
    "/{id}/check-in",
    status_code=201,
    response_model=lines.CheckIn,
    responses={200: {"model": lines.CheckIn, "description": "It joined an entry under five minutes away."}},
)
async def check_in_miss(id: str, said: Recognition, service: Service) -> JSONResponse:
    """Check the visitor in at their kiosk's door. The kiosk tells them so. No picture is stored."""
    visitor = _visitor(service, id)
    entry = NewCheckIn.model_validate({**dict(said), "door": visitor.door, "direction": visitor.direction})
    answer = await add_check_in(entry, service)
    service.cameras.visitors.check_in(id)
    return answer


@router.post(
    "/{id}/photo",
    status_code=201,
    response_model=lines.Enrolment,
    responses={200: {"model": lines.Enrolment, "description": "This picture was there already."}},
)
async def add_picture_of_miss(id: str, said: Agreement, service: Service) -> JSONResponse:
    """With their agreement, add the picture of a visitor who has been checked in to that person's photos."""
    visitor = _visitor(service, id)
    if not visitor.is_checked_in:
        raise Refusal(409, "not_checked_in", "Check the visitor in first. Until then their picture changes.")

    def work() -> JSONResponse:
        photo = Source(f"kiosk {datetime.now().astimezone():%Y-%m-%d %H.%M.%S}.png", visitor.picture())
        name = service.gallery.person(said.person_id).name
        (line,) = service.gallery.enrol_all([(name, photo)], face="central", force=said.force)
        return line_response(line, 201 if line.added else 200)

    return await service.run(work)


def _visitor(service: ServiceState, id: str) -> Visitor:
    if visitor := service.cameras.visitors.get(id):
        return visitor
    raise Refusal(404, "no_such_visitor", "This visitor has been recognised, or is forgotten after a minute.")


def _described(gallery: Gallery, visitor: Visitor) -> Miss:
    closest = [gallery.person(one.person).to_dict() for one in visitor.closest if one.person in gallery]
    return Miss(
        id=visitor.id,
        door=visitor.door,
        direction=visitor.direction,
        in_view=visitor.in_view,
        seconds_left=round(max(0, visitor.taken + HELD_SECONDS - time.monotonic()), 1),
        face=data_url(Image.fromarray(visitor.crop)),
        usable=visitor.usable,
        closest=closest,
    )
