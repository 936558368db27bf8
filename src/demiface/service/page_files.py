"""The page and its modules. They hold no data, so they are served without a token."""

from importlib import resources
from string import Template

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse, Response

from demiface.explain import markup

_FILES = {
    file.name: file.read_text(encoding="utf-8")
    for file in resources.files("demiface.service").joinpath("page").iterdir()
    if file.name.endswith((".html", ".css", ".js"))
}
# page.css comes first, because the other style sheets override it.
_STYLES = sorted(
    (name for name in _FILES if name.endswith(".css")), key=lambda name: (name != "page.css", name)
)
_MODULES = [name for name in _FILES if name.endswith(".js")]
PATHS = ("/", *(f"/page/{name}" for name in _MODULES))
router = APIRouter(include_in_schema=False)


@router.get("/")
async def show_page() -> HTMLResponse:
    style = markup.style_sheet() + "".join(_FILES[name] for name in _STYLES)
    page = Template(_FILES["page.html"]).substitute(style=style, key=markup.key())
    policy = f"{markup.policy(style, None, 'data: blob:')}; connect-src 'self'; frame-ancestors 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


@router.get("/page/{name}")
async def show_module(name: str) -> Response:
    if name not in _MODULES:
        raise HTTPException(404)
    return Response(_FILES[name], media_type="text/javascript")
