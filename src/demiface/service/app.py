"""Puts the guard, the routes and the page together."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib import metadata

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from demiface.errors import DemifaceError
from demiface.executors import memory
from demiface.gallery import Gallery
from demiface.models.threads import single_threaded_libraries
from demiface.service import page_files, schema
from demiface.service.bodies import Bodies
from demiface.service.cameras import Cameras
from demiface.service.guard import Guard
from demiface.service.refusals import Refusal
from demiface.service.routes import router
from demiface.service.search_queue import SearchQueue
from demiface.service.settings import Settings
from demiface.service.state import ServiceState

TIDY_SECONDS = 2.0


def create_app(gallery: Gallery, settings: Settings) -> FastAPI:
    """An ASGI application over this gallery, which is created if it is missing."""
    gallery.create()
    # Load the models now, so that a missing one fails the start and not the first request.
    gallery.prepare()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with single_threaded_libraries(), ThreadPoolExecutor(settings.workers, "request") as threads:
            cameras, searches = Cameras(gallery, settings), SearchQueue(gallery, threads, settings.workers)
            app.state.service = ServiceState(gallery, settings, threads, cameras, searches)
            tidying = asyncio.create_task(_tidy_up(cameras))
            yield
            tidying.cancel()

    app = FastAPI(
        title="demiface",
        version=metadata.version("demiface"),
        lifespan=lifespan,
        redirect_slashes=False,
        # FastAPI's documentation pages load scripts from a CDN, and environment variables could otherwise
        # switch its telemetry on.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((DemifaceError, HTTPException, RequestValidationError), _refuse),
    )
    app.state.bodies = Bodies(settings)
    app.add_middleware(Guard, settings=settings, bodies=app.state.bodies)
    app.include_router(router)
    app.include_router(page_files.router)

    @app.get("/health", operation_id="health")
    async def health() -> schema.Health:
        """Needs no token, and never waits in the queue."""
        return schema.Health(status="ok")

    return app


async def _tidy_up(cameras: Cameras) -> None:
    while True:
        await asyncio.sleep(TIDY_SECONDS)
        await asyncio.to_thread(cameras.forget_silent)
        await asyncio.to_thread(memory.give_back)


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    # FastAPI wraps what is raised while it reads a JSON body.
    for cause in error, error.__cause__:
        if isinstance(cause, Refusal):
            return cause.response()
    if isinstance(error, DemifaceError):
        refusal = Refusal.of(error)
        if request.state.kiosk and refusal.status >= 500:
            # The library's message may name a person or a photo.
            refusal.message = "The service cannot use its gallery just now. Tell whoever runs it."
        return refusal.response()
    if isinstance(error, RequestValidationError):
        causes = "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors()[:3])
        return Refusal(422, "bad_option", f"{causes}. /openapi.json lists the options.").response()
    assert isinstance(error, HTTPException)
    if error.status_code == 400:
        return Refusal(400, "bad_form", "The body cannot be read. Send JSON in UTF-8.").response()
    response = Refusal(
        error.status_code, "no_such_route", f"{error.detail}. /openapi.json lists the routes."
    ).response()
    response.headers.update(error.headers or {})
    return response
