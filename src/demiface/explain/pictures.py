"""An explanation as one image: the photo, and a row for each face beside it."""

from __future__ import annotations

import os
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from demiface.explain import panels
from demiface.explain.cards import Card, Scale, Sheet, sheet_of
from demiface.explain.lettering import font_for, wrapped
from demiface.explain.report import writing
from demiface.results import PhotoResult, Result, Results

_INK, _FAINT, _RULE, _GROUND = "#1a202b", "#576072", "#d9dde4", "#f3f4f6"
_BADGES = {
    "yes": ("#0067a5", "white"),
    "no": ("#566074", "white"),
    "doubt": ("#e69f00", _INK),
    "fault": ("#a33f00", "white"),
}
_GAP, _WHOLE = 24, 420
_ROW_WIDTH, _WORDS_WIDTH = 3 * panels.SIDE + 2 * 16, 400


def picture(shown: PhotoResult | Results | Result) -> Image.Image:
    sheet = sheet_of(shown)
    rows = [_row(card) for card in sheet.cards]
    left = _GAP if sheet.photo is None else _WHOLE + 2 * _GAP
    top = _GAP + 36 * bool(sheet.label)
    height = max(sum(row.height + _GAP for row in rows), 0 if sheet.photo is None else _WHOLE + _GAP)
    canvas = Image.new("RGB", (left + _ROW_WIDTH + _GAP, top + height), "white")
    pen = ImageDraw.Draw(canvas)
    label = sheet.label if len(sheet.label) <= 80 else "…" + sheet.label[-79:]
    _write(pen, label, (_GAP, _GAP - 4), canvas.width - 2 * _GAP, 17, colour=_FAINT, most=1)
    if sheet.photo is not None:
        canvas.paste(_whole(sheet, sheet.photo), (_GAP, top))
    for number, row in enumerate(rows):
        if number:
            pen.line((left, top - _GAP // 2, left + _ROW_WIDTH, top - _GAP // 2), _RULE)
        canvas.paste(row, (left, top))
        top += row.height + _GAP
    return canvas


def save_picture(shown: PhotoResult | Results | Result, target: str | os.PathLike[str]) -> None:
    """Write the picture as a PNG, making the folders above it."""
    image, path = picture(shown), Path(target)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, "PNG", compress_level=3)


def _whole(sheet: Sheet, photo: Image.Image) -> Image.Image:
    fitted = ImageOps.contain(photo, (_WHOLE, _WHOLE)) if min(photo.size) > 1 else photo
    x, y = (_WHOLE - fitted.width) // 2, (_WHOLE - fitted.height) // 2
    canvas = Image.new("RGB", (_WHOLE, _WHOLE), _GROUND)
    canvas.paste(fitted, (x, y))
    pen = ImageDraw.Draw(canvas)
    for number, card in enumerate(sheet.cards, 1):
        if card.box is None:
            continue
        left, right = (x + share * fitted.width for share in card.box[0::2])
        top, bottom = (y + share * fitted.height for share in card.box[1::2])
        pen.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline=_INK, width=4)
        pen.rectangle((left, top, right, bottom), outline="white", width=2)
        font = font_for(card.tag, 17, bold=True)
        room = _WHOLE - 20 if len(sheet.cards) == 1 else max(int(right - left), 20)
        tag = wrapped(card.tag, font, room, 1)[0] if room > 60 else str(number)
        half = font.getlength(tag) / 2 + 8
        middle, line = min(max((left + right) / 2, half), _WHOLE - half), min(bottom + 14, _WHOLE - 14)
        ground, ink = _BADGES[card.tone]
        pen.rounded_rectangle((middle - half, line - 13, middle + half, line + 13), 4, ground)
        pen.text((middle, line), tag, ink, font, "mm")
    return canvas


def _row(card: Card) -> Image.Image:
    canvas = Image.new("RGB", (_ROW_WIDTH, 900), "white")
    pen = ImageDraw.Draw(canvas)
    ground, ink = _BADGES[card.tone]
    font = font_for(card.badge, 16, bold=True)
    pen.rounded_rectangle((0, 0, font.getlength(card.badge) + 28, 30), 6, ground)
    pen.text((14, 15), card.badge, ink, font, "lm")
    y = _write(pen, card.title, (0, 42), _WORDS_WIDTH if card.scale else _ROW_WIDTH, 25, bold=True)
    if card.scale:
        canvas.paste(_scale(card.scale), (_WORDS_WIDTH, 0))
    for note in card.notes:
        y = _write(pen, note, (0, y + 6), _ROW_WIDTH, 16, colour=_FAINT)
    if card.sums:
        y = _write_sums(pen, card.sums, y + 8)
    bottom = y
    for number, panel in enumerate(card.panels):
        x = number * (panels.SIDE + 16)
        canvas.paste(panel.image, (x, y + 16))
        below = _write(pen, panel.caption, (x, y + panels.SIDE + 24), panels.SIDE, 15, colour=_FAINT)
        bottom = max(bottom, below)
    return canvas.crop((0, 0, _ROW_WIDTH, bottom))


def _write_sums(pen: ImageDraw.ImageDraw, sums: tuple[str, str, str], y: int) -> int:
    x, font = 0.0, font_for("", 16)
    for text, sign, colour in zip(sums, ("● ", "◆ ", ""), (panels.FOR, panels.AGAINST, None), strict=True):
        pen.text((x, y), sign, colour, font)
        pen.text((x + font.getlength(sign), y), text, _FAINT, font)
        x += font.getlength(sign + text) + 24
    return y + 20


def _scale(scale: Scale) -> Image.Image:
    """Drawn at twice its size, since Pillow does not smooth its shapes."""
    width, edge = 2 * (_ROW_WIDTH - _WORDS_WIDTH), 24
    canvas = Image.new("RGB", (width, 152), "white")
    pen = ImageDraw.Draw(canvas)
    score, threshold = (
        edge + scale.place(value) * (width - 2 * edge) for value in (scale.score, scale.threshold)
    )
    pen.rounded_rectangle((edge, 62, width - edge, 82), 10, _RULE)
    pen.rounded_rectangle((threshold, 62, width - edge, 82), 10, "#9ccbe8")
    pen.line((threshold, 50, threshold, 102), _INK, 5)
    pen.circle((score, 72), 19, _INK, "white", 4)
    for text, x, y, bold in zip(scale.labels, (score, threshold), (22, 126), (True, False), strict=True):
        font = font_for(text, 31, bold)
        half = font.getlength(text) / 2
        pen.text((min(max(x, half), width - half), y), text, _INK if bold else _FAINT, font, "mm")
    return canvas.reduce(2)


def _write(
    pen: ImageDraw.ImageDraw,
    text: str,
    corner: tuple[int, int],
    width: int,
    size: int,
    *,
    bold: bool = False,
    colour: str = _INK,
    most: int = 3,
) -> int:
    """Returns the y just below the text."""
    x, y = corner
    font = font_for(text, size, bold)
    for line in wrapped(text, font, width, most):
        pen.text((x, y), line, colour, font)
        y += round(size * 1.35)
    return y
