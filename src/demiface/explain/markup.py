"""Writes the layout as HTML that needs no other file, no script and no style attribute."""

from __future__ import annotations

import base64
import hashlib
import io
from functools import cache
from html import escape
from importlib import resources

from PIL import Image

from demiface.explain import layout
from demiface.explain.cards import Sheet, sheet_of
from demiface.explain.elements import (
    FAINT,
    GROUND,
    INK,
    PAPER,
    RULE,
    Drawing,
    Element,
    Label,
    Rectangle,
    Text,
    Tile,
)
from demiface.results import PhotoResult, Result, Results


def html(shown: PhotoResult | Results | Result) -> str:
    """An HTML fragment that includes its own style sheet, as a notebook needs."""
    sheet = sheet_of(shown)
    marks = key(sheet.scored) if sheet.marked else ""
    return f'<style>{style_sheet()}</style><div class="demiface">{article(sheet)}{marks}</div>'


def article(sheet: Sheet, **data: str) -> str:
    """One photo's HTML, with `data` as its data attributes.

    It needs `style_sheet`, and must be placed inside an element of the class `demiface`.
    """
    attributes = "".join(f' data-{name}="{escape(value)}"' for name, value in data.items())
    return _written(layout.photo(sheet), attributes) + "\n"


def key(scored: bool = True) -> str:
    return _written(layout.key(scored), ' aria-label="Key"')


@cache
def style_sheet() -> str:
    """The layout's sizes and colours as CSS, followed by cards.css, which adapts them to the window."""
    colours = {"ink": INK, "faint": FAINT, "rule": RULE, "ground": GROUND, "paper": PAPER}
    colours |= {tone: str(style.ground) for tone, style in layout.BADGES.items()}
    rules = {"": "".join(f"--{name}:{colour};" for name, colour in colours.items())}
    for style in layout.STYLES:
        pill = f"padding:2px 11px;border-radius:99px;background:{style.ground}" if style.ground else ""
        rules[f" .{style.name}"] = (
            f"margin:0;font-size:{style.size}px;font-weight:{600 if style.bold else 400};"
            f"color:{style.colour};{pill}"
        )
        if style.sign:
            rules[f" .{style.name}::before"] = 'content:"{} ";color:{}'.format(*style.sign)
    for stack in layout.STACKS:
        rules[f" .{stack.name}"] = (
            f"display:flex;flex-flow:{'row wrap' if stack.across else 'column'};gap:{stack.gap}px;"
            f"margin:0;min-width:0;{f'width:{stack.width}px' if stack.width else ''}"
        )
    return "".join(f".demiface{selector}{{{rule}}}\n" for selector, rule in rules.items()) + asset(
        "cards.css"
    )


@cache
def asset(name: str) -> str:
    return resources.files("demiface.explain").joinpath(name).read_text(encoding="utf-8")


def policy(style: str, script: str | None, images: str = "data:") -> str:
    """A content security policy that allows only this style sheet, this script and these image sources.

    If `script` is None, it allows script files from the page's own server.
    """

    def hashed(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    scripts = "'self'" if script is None else hashed(script)
    return (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src {images}; "
        f"style-src {hashed(style)}; script-src {scripts}"
    )


def data_url(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "WEBP", quality=72, method=1)
    return "data:image/webp;base64," + base64.b64encode(file.getbuffer()).decode()


def _written(element: Element, attributes: str = "") -> str:
    if isinstance(element, Tile):
        size = f'width="{element.side}" height="{element.side}"'
        return f'<img src="{data_url(element.image)}" {size} loading="lazy" alt="">'
    if isinstance(element, Drawing):
        return _svg(element)
    if isinstance(element, Text):
        tag, name, content = element.style.tag, element.style.name, escape(element.text)
        attributes += ' dir="auto"'
    else:
        tag, name, content = element.stack.tag, element.stack.name, "".join(map(_written, element.children))
    return f'<{tag} class="{name}"{attributes}>{content}</{tag}>'


def _svg(drawing: Drawing) -> str:
    size, under = f'width="{drawing.width}" height="{drawing.height}"', ""
    if drawing.image is not None:
        small = drawing.image.copy()
        small.thumbnail((1.6 * drawing.width, 1.6 * drawing.height))
        under = f'<rect {size} fill="{GROUND}"/><image href="{data_url(small)}" {size}/>'
    return (
        f'<svg viewBox="0 0 {drawing.width} {drawing.height}" {size} role="img" '
        f'aria-label="{escape(drawing.description)}">{under}{"".join(map(_shape, drawing.shapes))}</svg>'
    )


def _shape(shape: Rectangle | Label) -> str:
    if isinstance(shape, Label):
        edge = f' stroke="{INK}" stroke-width="4" stroke-linejoin="round" paint-order="stroke"'
        return (
            f'<text x="{shape.x:.1f}" y="{shape.y:.1f}" text-anchor="{shape.anchor}" fill="{shape.colour}" '
            f'font-size="{shape.size}" font-weight="{600 if shape.bold else 400}"{edge * shape.on_photo}>'
            f"{escape(shape.text)}</text>"
        )
    left, top, right, bottom = shape.box
    paint = f'fill="none" stroke-width="{shape.line}" stroke' if shape.line else "fill"
    return (
        f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}" '
        f'rx="{shape.radius}" {paint}="{shape.colour}"/>'
    )
