"""The page and its scripts. They hold no data, so they are served without a token."""

from importlib import resources
from string import Template

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from demiface.explain import markup

_STYLES = ("page", "enrol", "people", "kiosk")
_SCRIPTS = (
    *("common", "words", "calls", "faces", "drops", "camera"),
    *("identify", "enrol", "people", "person", "check-ins", "kiosk", "start"),
)
PATHS = ("/",)
router = APIRouter(include_in_schema=False)


def _text_of(name: str) -> str:
    return resources.files("demiface.service").joinpath("page", name).read_text(encoding="utf-8")


@router.get("/")
async def show_page() -> HTMLResponse:
    style = markup.style_sheet() + "".join(_text_of(f"{name}.css") for name in _STYLES)
    script = "".join(_text_of(f"{name}.js") for name in _SCRIPTS)
    page = Template(_text_of("page.html")).substitute(style=style, script=script, key=markup.key())
    policy = f"{markup.policy(style, script, 'data: blob:')}; connect-src 'self'; frame-ancestors 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})
