"""The log of check-ins, and what the page needs to know of the service."""

from contextlib import suppress
from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator

from demiface.io import lines
from demiface.service import schema
from demiface.service.desk import AtDesk

router = APIRouter()


class LogOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    person: str | None = None
    since: datetime | date | None = Field(None, description="Without an offset, in the service's time zone.")
    until: datetime | date | None = Field(None, description="Likewise. A date takes in the whole day.")
    after: int | None = Field(None, ge=0, description="Only entries with a higher id, in order of id.")
    limit: int | None = Field(None, ge=1, le=10**9, description="The latest so many; with `after`, the next.")

    @field_validator("since", "until", mode="wrap")
    @classmethod
    def _day_or_moment(cls, given: object, _: object) -> date | None:
        """Left to itself, pydantic cannot tell a date from the midnight at which it begins."""
        with suppress(ValueError):
            return date.fromisoformat(str(given))
        return TypeAdapter(datetime | None).validate_python(given)


@router.get("/log", response_model=list[lines.CheckIn])
async def read_log(desk: AtDesk, options: Annotated[LogOptions, Query()]) -> JSONResponse:
    """Who was recognised, when and where, the oldest first. An entry whose `how` is seen is no check-in."""

    def work() -> JSONResponse:
        found = desk.gallery.log(**dict(options))
        return JSONResponse([check_in.to_dict() for check_in in found])

    return await desk.run(work)


@router.get("/session")
async def describe_session(request: Request, desk: AtDesk) -> schema.TokenAnswer:
    """What this token is, and how the service is set up."""
    kiosk, settings = request.state.kiosk, desk.settings
    return schema.TokenAnswer(
        kiosk=kiosk, kiosk_token=settings.token_for_kiosk, log=settings.log, most_bytes=settings.most_bytes
    )
