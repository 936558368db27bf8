"""Paints the layout as one image."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from demiface.explain import layout
from demiface.explain.cards import sheet_of
from demiface.explain.elements import GROUND, INK, PAPER, Drawing, Element, Group, Label, Text, Tile
from demiface.explain.lettering import font_for, wrapped
from demiface.io.drawn_files import PICTURE
from demiface.results import PhotoResult, Result, Results

ZOOM = 1.5
"""How many pixels of the picture make one CSS pixel of the layout."""
_MARGIN, _WIDEST = 24, 2000
_MOST_LINES = 6
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def picture(shown: PhotoResult | Results | Result) -> Image.Image:
    sheet = sheet_of(shown)
    parts = [layout.photo(sheet), *([layout.key(sheet.scored)] if sheet.marked else [])]
    return ImageOps.expand(_joined([_painted(part, _WIDEST) for part in parts], _MARGIN), _MARGIN, PAPER)


def save_picture(shown: PhotoResult | Results | Result, target: str | os.PathLike[str]) -> None:
    """Write the picture as a PNG, making the folders above it. It replaces only an earlier picture."""
    PICTURE.save(picture(shown), Path(target))


def _painted(element: Element, room: int) -> Image.Image:
    """Paint an element at most `room` pixels wide."""
    if isinstance(element, Text):
        return _text(element, room)
    if isinstance(element, Drawing):
        return _drawing(element)
    if isinstance(element, Tile):
        return element.image.resize((round(ZOOM * element.side),) * 2)
    return _group(element, room)


def _group(group: Group, room: int) -> Image.Image:
    stack, gap = group.stack, round(ZOOM * group.stack.gap)
    width = round(ZOOM * (stack.width or 0))
    room = width or room
    rows: list[list[Image.Image]] = []
    for child in (_painted(child, room) for child in group.children):
        if stack.across and rows and sum(each.width + gap for each in rows[-1]) + child.width <= room:
            rows[-1].append(child)
        else:
            rows.append([child])
    return _joined([_joined(row, gap, across=True) for row in rows], gap, least_width=width)


def _joined(
    images: Sequence[Image.Image], gap: int, across: bool = False, least_width: int = 0
) -> Image.Image:
    length = max(0, sum((image.width if across else image.height) + gap for image in images) - gap)
    breadth = max((image.height if across else image.width for image in images), default=0)
    canvas = Image.new("RGB", (length, breadth) if across else (max(breadth, least_width), length), PAPER)
    start = 0
    for image in images:
        canvas.paste(image, (start, 0) if across else (0, start))
        start += (image.width if across else image.height) + gap
    return canvas


def _text(text: Text, room: int) -> Image.Image:
    style = text.style
    font = font_for(text.text, round(ZOOM * style.size), style.bold)
    sign_font = font_for("", round(ZOOM * style.size))
    leading, pad = round(1.35 * font.size), round(2 * ZOOM) * bool(style.ground)
    indent = round(11 * ZOOM) if style.ground else round(1.2 * font.size) if style.sign else 0
    margins = indent * (2 if style.ground else 1)
    lines = wrapped(text.text, font, room - margins, _MOST_LINES)
    width = math.ceil(max(map(font.getlength, lines), default=0)) + margins
    canvas = Image.new("RGB", (width, leading * len(lines) + 2 * pad), PAPER)
    pen = ImageDraw.Draw(canvas)
    if style.ground:
        pen.rounded_rectangle((0, 0, width - 1, canvas.height - 1), 4 * ZOOM, style.ground)
    if style.sign:
        pen.text((0, leading / 2), *style.sign, sign_font, "lm")
    for number, line in enumerate(lines):
        pen.text((indent, pad + leading * (number + 0.5)), line, style.colour, font, "lm")
    return canvas


def _drawing(drawing: Drawing) -> Image.Image:
    """Paint at twice the size and then reduce, since Pillow does not anti-alias shapes."""
    zoom = 2 * ZOOM
    size = round(zoom * drawing.width), round(zoom * drawing.height)
    canvas = Image.new("RGB", size, PAPER if drawing.image is None else GROUND)
    if (image := drawing.image) is not None:
        factor = min(size[0] / image.width, size[1] / image.height)
        image = image.resize((math.ceil(factor * image.width), math.ceil(factor * image.height)))
        canvas.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
    pen = ImageDraw.Draw(canvas)
    for shape in drawing.shapes:
        if isinstance(shape, Label):
            font = font_for(shape.text, round(zoom * shape.size), shape.bold)
            place, edge = (zoom * shape.x, zoom * shape.y), 2 * zoom * shape.on_photo
            pen.text(
                place,
                shape.text,
                shape.colour,
                font,
                _ANCHORS[shape.anchor],
                stroke_width=edge,
                stroke_fill=INK,
            )
            continue
        outward = (-shape.line / 2,) * 2 + (shape.line / 2,) * 2
        box = [zoom * (edge + step) for edge, step in zip(shape.box, outward, strict=True)]
        fill, outline = (None, shape.colour) if shape.line else (shape.colour, None)
        pen.rounded_rectangle(box, zoom * shape.radius, fill, outline, round(zoom * shape.line))
    return canvas.reduce(2)
