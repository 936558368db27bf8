"""The service's error responses, which all have one shape and give advice for an HTTP client."""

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
_ADVICE = {
    "several_faces": _CHOOSE_A_FACE,
    "too_many_faces": _CHOOSE_A_FACE,
    "different_faces": "If it is the same person after all, add the query force=true.",
    "name_taken": 'If they are one person, use that entry. PATCH joins two if you send "merge": true.',
    "last_photo": "To erase the person, leave keep_person out.",
}


class Refusal(DemifaceError):
    """`upload` names the form field that caused the error, if one did."""

    def __init__(self, status: int, code: str, message: str, upload: str | None = None) -> None:
        super().__init__(code, message)
        self.status, self.upload = status, upload

    @classmethod
    def of(cls, cause: Problem | DemifaceError, upload: str | None = None) -> Refusal:
        """A fault of the gallery or of the models gets status 500, and any other unlisted one gets 422."""
        status = _STATUSES.get(cause.code, 500 if isinstance(cause, GalleryError | ModelError) else 422)
        return cls(status, cause.code, f"{cause.message} {_ADVICE.get(cause.code, '')}".strip(), upload)

    def response(self, line: dict[str, Any] | None = None) -> JSONResponse:
        error = {"code": self.code, "message": self.message} | (
            {"upload": self.upload} if self.upload else {}
        )
        return JSONResponse((line or {}) | {"error": error}, self.status, _HEADERS.get(self.status))


def line_response(
    line: PhotoResult, status: int = 200, upload: str | None = None, **more: Any
) -> JSONResponse:
    """A photo's result as JSON, with the fields of `more`. If it has an error, that sets the status."""
    body = {**line.to_dict(), **more}
    return Refusal.of(line.error, upload).response(body) if line.error else JSONResponse(body, status)
