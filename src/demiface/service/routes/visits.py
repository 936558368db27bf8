"""The route to which a camera posts its frames."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import Field
from typing_extensions import TypedDict

from demiface.io import lines
from demiface.service import schema
from demiface.service.cameras import Camera
from demiface.service.refusals import Refusal
from demiface.service.state import Service
from demiface.service.uploads import read_form

router = APIRouter()


class CameraOptions(schema.StrictModel):
    camera: str = Field(min_length=1, max_length=64, description="Any name that no other camera uses.")
    door: str | None = Field(None, max_length=200, description="Where the camera is, for the log.")
    direction: Literal["in", "out"] | None = None
    live: bool = Field(
        False,
        description="Name only a face that has shown itself live. "
        "The kiosk token always gets this, unless the service is attended.",
    )


class CameraAnswer(TypedDict):
    """The `faces` in this frame, the visits that it `decided`, and those that reception has `vouched` for."""

    faces: list[lines.FaceInView]
    decided: list[lines.Visit]
    vouched: list[int]


@router.post("/visits", response_model=CameraAnswer, openapi_extra=schema.upload(several=False))
async def follow_visits(
    request: Request, service: Service, options: Annotated[CameraOptions, Query()]
) -> JSONResponse:
    """The next frame of a camera. Send five or more a second, each when the last is answered."""
    photo = (await read_form(request)).only_photo
    is_kiosk = request.state.kiosk
    live = options.live or (is_kiosk and not service.settings.attended)
    camera = Camera(options.camera, is_kiosk, live, options.door, options.direction)

    def work() -> JSONResponse:
        frame = photo.decode()
        if frame.reduction > 1:
            raise Refusal(413, "too_large", "This is too large for a camera's frame. Reduce it.")
        view, vouched = service.cameras.feed(camera, frame.pixels)
        faces, decided = ([each.to_dict() for each in group] for group in (view.faces, view.decided))
        return JSONResponse({"faces": faces, "decided": decided, "vouched": vouched})

    return await service.run(work)
