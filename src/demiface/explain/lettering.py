"""Fonts and line breaks for pictures."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont


def font_for(text: str, size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, or an installed font if DejaVu lacks some of the text's characters."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    file = str(Path(spec.origin).parent / "mpl-data/fonts/ttf" / f"DejaVuSans{'-Bold' * bold}.ttf")
    # DejaVu has every Latin, Greek and Cyrillic letter, and the signs that the cards use.
    if unusual := frozenset(sign for sign in text if sign > "\u052f" and sign not in "●◆▨−…✓✕"):
        file = _file_with(unusual, file)
    return _font(file, size)


@cache
def _font(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)


@cache
def _file_with(signs: frozenset[str], preferred: str) -> str:
    from matplotlib import font_manager

    def has_all(file: str) -> bool:
        return all(font_manager.get_font(file).get_char_index(ord(sign)) for sign in signs)

    installed = sorted({entry.fname for entry in font_manager.fontManager.ttflist})
    # The Last Resort font claims to have every character, but draws only boxes.
    usable = (file for file in [preferred, *installed] if "LastResort" not in file)
    return next(filter(has_all, usable), preferred)


def wrapped(text: str, font: ImageFont.FreeTypeFont, width: int, most: int) -> list[str]:
    """Break the text into at most `most` lines, at spaces if possible. An ellipsis replaces the rest."""
    lines: list[str] = []
    while text and len(lines) < most:
        fits = min(len(text), width // 3)
        while fits > 1 and (length := font.getlength(text[:fits])) > width:
            fits = max(1, min(fits - 1, int(fits * width / length) + 1))
        if fits < len(text) and len(lines) == most - 1:
            return [*lines, text[: fits - 1] + "…"]
        if fits < len(text) and (space := text.rfind(" ", 0, fits + 1)) > 0:
            fits = space
        lines.append(text[:fits])
        text = text[fits:].lstrip(" ")
    return lines
