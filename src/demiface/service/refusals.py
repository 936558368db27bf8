"""The one shape in which the service says no, with the way out worded for an HTTP client."""

from __future__ import annotations

from typing import Any

from starlette.responses import JSONResponse

from demiface.errors import DemifaceError, GalleryError, ModelError
from demiface.results import PhotoResult
from demiface.types import Problem

_STATUSES = {
    "no_such_person": 404,
    "no_such_photo": 404,
    "no_such_entry": 404,
    "name_taken": 409,
    "last_photo": 409,
    "too_large": 413,
    "not_an_image": 415,
    "gallery_busy": 503,
    "no_gallery": 503,
    "disk_full": 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_CHOOSE_A_FACE = "The query face=central or face=largest chooses one."
_WAYS_OUT = {
    "several_faces": _CHOOSE_A_FACE,
    "too_many_faces": _CHOOSE_A_FACE,
    "different_faces": "If it is the same person after all, add the query force=true.",
    "name_taken": 'If they are one person, use that entry. PATCH joins two if you send "merge": true.',
    "last_photo": "To erase the person, leave keep_person out.",
}


class Refusal(DemifaceError):
    """`upload` is the form's field that it is about, if any."""

    def __init__(self, status: int, code: str, message: str, upload: str | None = None) -> None:
        super().__init__(code, message)
        self.status, self.upload = status, upload

    @classmethod
    def of(cls, cause: Problem | DemifaceError, upload: str | None = None) -> Refusal:
        """What is not the request's fault is the gallery's or the models', and the operator's to mend."""
        status = _STATUSES.get(cause.code, 500 if isinstance(cause, GalleryError | ModelError) else 422)
        return cls(status, cause.code, f"{cause.message} {_WAYS_OUT.get(cause.code, '')}".strip(), upload)

    def response(self, line: dict[str, Any] | None = None) -> JSONResponse:
        error = {"code": self.code, "message": self.message} | (
            {"upload": self.upload} if self.upload else {}
        )
        return JSONResponse((line or {}) | {"error": error}, self.status, _HEADERS.get(self.status))


def line_response(
    line: PhotoResult, status: int = 200, upload: str | None = None, **more: Any
) -> JSONResponse:
    """A photo's line with `more` in it, under `status` or that of its error."""
    body = {**line.to_dict(), **more}
    return Refusal.of(line.error, upload).response(body) if line.error else JSONResponse(body, status)
