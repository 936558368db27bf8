"""Attendance, who is in now, and listing someone who gives no photo."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import AliasChoices, Field

from demiface.gallery.check_ins.attendance import DayLine, present_as_csv
from demiface.io import lines
from demiface.service import schema
from demiface.service.routes.check_ins import day_meant
from demiface.service.state import Service

router = APIRouter()
Day = date | Literal["today", "yesterday"] | None
_OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class FormatOptions(schema.StrictModel):
    csv: bool = Field(False, description="Give a file for a spreadsheet.")


class PeriodOptions(FormatOptions):
    since: Day = Field(None, description="The first day, in the service's time zone.")
    until: Day = Field(None, description="The last day.")


class NewPerson(schema.StrictModel):
    name: str = Field(validation_alias=AliasChoices("name", "person"))
    label: str | None = None
    consent: date | None = None
    expires: date | None = None


@router.get("/attendance", response_model=list[DayLine], responses=_OR_CSV)
async def read_attendance(service: Service, options: Annotated[PeriodOptions, Query()]) -> Response:
    """Each person's first and last check-in of each day. A night shift is on the day when it began."""

    def work() -> Response:
        since, until = day_meant(options.since), day_meant(options.until)
        days = service.gallery.attendance(since=since, until=until)
        if options.csv:
            period = dict.fromkeys(str(day) for day in (since, until) if day)
            return _download(days.to_csv(), "_".join(["attendance", *period]))
        return Response(f"[{','.join(days.to_json_lines().splitlines())}]", media_type="application/json")

    return await service.run(work)


@router.get("/attendance/now", response_model=list[lines.CheckIn], responses=_OR_CSV)
async def list_present(service: Service, options: Annotated[FormatOptions, Query()]) -> Response:
    """Who is in: each person's last check-in, if it is not `out` and is under 16 hours old."""

    def work() -> Response:
        present = service.gallery.present()
        if options.csv:
            return _download(present_as_csv(present), "present")
        return JSONResponse([entry.to_dict() for entry in present])

    return await service.run(work)


@router.post("/people/without-photo", status_code=201, response_model=lines.Person)
async def add_person(new: NewPerson, service: Service) -> JSONResponse:
    """List someone who declines to give a photo, so that reception can check them in by name."""
    return await service.run(lambda: JSONResponse(service.gallery.add_person(**dict(new)).to_dict(), 201))


def _download(table: str, name: str) -> Response:
    """The byte-order mark makes a spreadsheet read names in any script as they were typed."""
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(table.encode("utf-8-sig"), media_type="text/csv", headers=headers)
