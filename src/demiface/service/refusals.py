"""The one shape in which the service says no."""

from __future__ import annotations

from starlette.responses import JSONResponse

from demiface.errors import DemifaceError, GalleryError, ModelError
from demiface.types import Problem

_STATUSES = {
    "no_such_person": 404,
    "no_such_photo": 404,
    "too_large": 413,
    "not_an_image": 415,
    "gallery_busy": 503,
    "disk_full": 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class Refusal(DemifaceError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status

    def response(self) -> JSONResponse:
        body = {"error": {"code": self.code, "message": self.message}}
        return JSONResponse(body, self.status, _HEADERS.get(self.status))


def status_for(cause: Problem | DemifaceError) -> int:
    """What is not the request's fault is the gallery's or the models', which only the operator can mend."""
    ours = isinstance(cause, GalleryError | ModelError)
    return _STATUSES.get(cause.code, 500 if ours else 422)
