"""The log of check-ins, and what the page needs to know of the service."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import Field, StrictInt, TypeAdapter, field_validator

from demiface import results
from demiface.gallery import Gallery
from demiface.gallery.check_ins.queries import seconds_of
from demiface.gallery.store.log_blocks import SECONDS_A_DAY, Direction
from demiface.io import lines
from demiface.service import clock, schema
from demiface.service.refusals import Refusal
from demiface.service.state import Service

router = APIRouter()
SECONDS_AHEAD = 300
"""A caller's clock may be this many seconds ahead of the service's."""
JOINED: dict[int | str, dict[str, Any]] = {
    200: {"model": lines.CheckIn, "description": "It joined an entry under five minutes away."}
}


def day_meant(day: date | str | None) -> date | None:
    """Turns `today` or `yesterday` into a date, and leaves any other value as it is."""
    return results.today() - timedelta(day == "yesterday") if isinstance(day, str) else day


class LogOptions(schema.StrictModel):
    person: str | None = None
    since: datetime | date | None = Field(None, description="Without an offset, in the service's time zone.")
    until: datetime | date | None = Field(None, description="Likewise. A date takes in the whole day.")
    after: int | None = Field(None, ge=0, description="Only entries with a higher id, in order of id.")
    limit: int | None = Field(None, ge=1, le=10**9, description="The latest so many; with `after`, the next.")

    @field_validator("since", "until", mode="wrap")
    @classmethod
    def _day_or_moment(cls, given: object, _: object) -> date | None:
        """A date must stay a date, to mean the whole day. Pydantic would turn it into its first second."""
        if given in ("today", "yesterday"):
            return day_meant(str(given))
        with suppress(ValueError):
            return date.fromisoformat(str(given))
        return TypeAdapter(datetime | None).validate_python(given)


class NewCheckIn(schema.StrictModel):
    person: str | None = Field(None, description="A name or a staff number, as text.")
    person_id: StrictInt | None = Field(None, description="In place of `person`, or as a check on it.")
    door: str | None = None
    direction: Literal["in", "out"] | None = None
    time: datetime | None = Field(None, description="Default: now. Without an offset, in the service's zone.")


@router.get("/log", response_model=list[lines.CheckIn])
async def read_log(service: Service, options: Annotated[LogOptions, Query()]) -> JSONResponse:
    """Who was recognised, when and where, the oldest first. An entry whose `how` is seen is no check-in."""

    def work() -> JSONResponse:
        found = service.gallery.log(**dict(options))
        return JSONResponse([check_in.to_dict() for check_in in found])

    return await service.run(work)


@router.post("/log", status_code=201, response_model=lines.CheckIn, responses=JOINED)
async def add_check_in(new: NewCheckIn, service: Service) -> JSONResponse:
    """Reception vouches that someone is here, or was at `time`."""

    def work() -> JSONResponse:
        gallery, now = service.gallery, datetime.now(UTC)
        person = _person_id_in(gallery, new)
        age = now.timestamp() - seconds_of(new.time or now)
        if not -SECONDS_AHEAD < age < gallery.log_days * SECONDS_A_DAY:
            raise Refusal(
                422, "bad_date", f"{new.time} is in the future, or more than {gallery.log_days} days ago."
            )
        entry, is_new = record_check_in(gallery, person, new.time, new.door, new.direction)
        return JSONResponse(entry.to_dict(), 201 if is_new else 200)

    return await service.run(work)


@router.post("/log/{id}/confirm", response_model=lines.CheckIn)
async def confirm_sighting(id: int, service: Service) -> JSONResponse:
    """Make a `seen` entry a check-in, at its own time and door. The check-in has a new id."""
    return await service.run(lambda: JSONResponse(service.gallery.confirm(id).to_dict()))


@router.delete("/log/{id}", response_model=lines.CheckIn)
async def withdraw_entry(id: int, service: Service) -> JSONResponse:
    """Erase a wrong entry. Says what it was."""
    return await service.run(lambda: JSONResponse(service.gallery.withdraw(id).to_dict()))


def record_check_in(
    gallery: Gallery, person_id: int, time: datetime | None, door: str | None, direction: Direction | None
) -> tuple[results.CheckIn, bool]:
    """The entry, and whether it is new. It is not if the check-in has joined an earlier entry."""
    earlier = {entry.id for entry in gallery.log(person_id)}
    entry = gallery.record(person_id, time, door=door or None, direction=direction)
    if entry is None:
        raise Refusal(404, "no_such_person", "This person has just been erased.")
    return entry, entry.id not in earlier


def _person_id_in(gallery: Gallery, new: NewCheckIn) -> int:
    meant = {gallery.person(who).id for who in (new.person, new.person_id) if who is not None}
    if not meant:
        raise Refusal(422, "bad_option", "Say who is checked in, by `person` or `person_id`.")
    if len(meant) > 1:
        raise Refusal(
            409, "other_person", f"The id {new.person_id} is not {new.person}'s. Nothing was changed."
        )
    return meant.pop()


@router.get("/session")
async def describe_session(request: Request, service: Service) -> schema.TokenAnswer:
    """What this token is, and how the service is set up."""
    kiosk, settings = request.state.kiosk, service.settings
    return schema.TokenAnswer(
        kiosk=kiosk,
        kiosk_token=settings.token_for_kiosk,
        log=settings.log,
        most_bytes=settings.most_bytes,
        utc_offsets=clock.utc_offsets(),
    )
