"""Puts the guard, the routes and the page together."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib import metadata, resources
from string import Template

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from demiface.errors import DemifaceError
from demiface.explain.markup import asset
from demiface.explain.report import policy
from demiface.gallery import Gallery
from demiface.parallel import workers
from demiface.service import schema
from demiface.service.guard import Guard
from demiface.service.refusals import Refusal, status_for
from demiface.service.routes import Desk, router
from demiface.service.settings import Settings


def create_app(gallery: Gallery, settings: Settings) -> FastAPI:
    """An ASGI application over this gallery, which is created if it is missing."""
    gallery.create()
    # An empty batch loads the recipe, so that missing models stop the start and not the first visitor.
    gallery.identify_all([])

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Requests have threads of their own, because a burst waits for its frames on the library's.
        with workers.one_for_each_core(), ThreadPoolExecutor(settings.workers, "request") as threads:
            app.state.desk = Desk(gallery, settings, threads)
            yield

    app = FastAPI(
        title="demiface",
        version=metadata.version("demiface"),
        lifespan=lifespan,
        redirect_slashes=False,
        # The documentation pages load scripts from a CDN, and telemetry can be switched on from outside.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((DemifaceError, HTTPException, RequestValidationError), _refuse),
    )
    app.add_middleware(Guard, settings=settings)
    app.include_router(router)
    page, page_policy = _page()

    @app.get("/", include_in_schema=False)
    async def show_page() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": page_policy})

    @app.get("/health", operation_id="health")
    async def health() -> schema.Health:
        """Needs no token, and never waits in the queue."""
        return schema.Health(status="ok")

    return app


def _page() -> tuple[str, str]:
    """One document, so that nothing else need be served without a token. And its security policy."""

    def part(name: str) -> str:
        return resources.files("demiface.service").joinpath("page", name).read_text(encoding="utf-8")

    style = asset("cards.css") + part("page.css")
    script = "".join(
        part(f"{name}.js") for name in ("common", "camera", "identify", "enrol", "people", "start")
    )
    page = Template(part("page.html")).substitute(style=style, script=script)
    return page, f"{policy(style, script)}; connect-src 'self'; frame-ancestors 'none'"


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, Refusal):
        return error.response()
    if isinstance(error, DemifaceError):
        return Refusal(status_for(error), error.code, error.message).response()
    if isinstance(error, RequestValidationError):
        causes = "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors()[:3])
        return Refusal(422, "bad_option", f"{causes}. /openapi.json lists the options.").response()
    assert isinstance(error, HTTPException)
    response = Refusal(
        error.status_code, "no_such_route", f"{error.detail}. /openapi.json lists the routes."
    ).response()
    response.headers.update(error.headers or {})
    return response
