"""The visits before a camera that posts its frames."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse

from demiface.service import schema
from demiface.service.desk import AtDesk
from demiface.service.refusals import Refusal
from demiface.service.uploads import read_form

router = APIRouter()


@router.post("/visits", response_model=schema.FrameAnswer, openapi_extra=schema.upload(several=False))
async def follow_visits(
    request: Request, desk: AtDesk, options: Annotated[schema.FrameOptions, Query()]
) -> JSONResponse:
    """The next frame of a camera. Send five or more a second, each when the last is answered."""
    photo = (await read_form(request)).only_photo

    def work() -> JSONResponse:
        frame = photo.decode()
        if frame.reduction > 1:
            raise Refusal(413, "too_large", "This is too large for a camera's frame. Reduce it.")
        # One token cannot read the visits before another's camera.
        view = desk.cameras.feed((request.state.kiosk, options.camera), frame.pixels)
        faces, decided = ([each.to_dict() for each in group] for group in (view.faces, view.decided))
        return JSONResponse({"faces": faces, "decided": decided})

    return await desk.run(work)
