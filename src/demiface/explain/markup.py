"""An explanation as HTML that needs no other file, no script and no style attribute."""

from __future__ import annotations

import base64
import io
from functools import cache
from html import escape
from importlib import resources

from PIL import Image

from demiface.explain.cards import Card, Scale, Sheet, sheet_of
from demiface.results import PhotoResult, Result, Results

_WHOLE = 200


def html(shown: PhotoResult | Results | Result) -> str:
    """A fragment with its own style, as a notebook wants."""
    return f'<style>{asset("cards.css")}</style><div class="demiface">{article(sheet_of(shown))}</div>'


@cache
def asset(name: str) -> str:
    return resources.files("demiface.explain").joinpath(name).read_text(encoding="utf-8")


def article(sheet: Sheet) -> str:
    """Styled by cards.css, inside an element of the class `demiface`."""
    verdicts = escape("|".join(dict.fromkeys(card.verdict for card in sheet.cards)))
    whole = ""
    if sheet.label:
        whole = (
            f'<figure class="whole">{_whole(sheet)}<figcaption>{escape(sheet.label)}</figcaption></figure>'
        )
    faces = "".join(map(_face, sheet.cards))
    return (
        f'<article class="photo" data-verdicts="{verdicts}">{whole}'
        f'<div class="faces">{faces}</div></article>\n'
    )


def _whole(sheet: Sheet) -> str:
    if sheet.photo is None:
        return ""
    small = sheet.photo.copy()
    small.thumbnail((2 * _WHOLE - 80, 2 * _WHOLE - 80))
    width, height = (span * _WHOLE / max(small.size) for span in small.size)
    x, y = (_WHOLE - width) / 2, (_WHOLE - height) / 2
    marks = []
    for number, card in enumerate(sheet.cards, 1):
        if card.box is None:
            continue
        left, right = (x + share * width for share in card.box[0::2])
        top, bottom = (y + share * height for share in card.box[1::2])
        frame = f'x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}" rx="3"'
        # In a crowd, names would hide each other; the number leads to the card.
        tag = escape(_cut(card.tag, 22)) if len(sheet.cards) == 1 else number
        marks.append(
            f'<rect {frame} fill="none" stroke="#1a202b" stroke-width="3.5"/>'
            f'<rect {frame} fill="none" stroke="#fff" stroke-width="1.5"/>'
            f'<text x="{(left + right) / 2:.1f}" y="{min(bottom + 15, _WHOLE - 7):.1f}" text-anchor="middle" '
            'font-size="13" fill="#fff" stroke="#1a202b" stroke-width="4" stroke-linejoin="round" '
            f'paint-order="stroke">{tag}</text>'
        )
    return (
        f'<svg viewBox="0 0 {_WHOLE} {_WHOLE}" role="img" aria-label="The photo, with a box on each face">'
        f'<image href="{_embedded(small)}" width="{_WHOLE}" height="{_WHOLE}"/>{"".join(marks)}</svg>'
    )


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _face(card: Card) -> str:
    notes = "".join(f"<p>{escape(note)}</p>" for note in card.notes)
    if card.sums:
        spans = '<span class="for">{}</span> <span class="against">{}</span> <span>{}</span>'
        notes = f'<p class="sums">{spans.format(*card.sums)}</p>{notes}'
    figures = "".join(
        f'<figure><img src="{_embedded(panel.image)}" width="160" height="160" loading="lazy" alt="">'
        f"<figcaption>{escape(panel.caption)}</figcaption></figure>"
        for panel in card.panels
    )
    return (
        f'<section class="face"><div class="words"><span class="badge {card.tone}">{card.badge}</span>'
        f'<h3 dir="auto">{escape(card.title)}</h3>{_scale(card.scale) if card.scale else ""}{notes}</div>'
        f'<div class="panels">{figures}</div></section>'
    )


def _scale(scale: Scale) -> str:
    score, threshold = (100 * scale.place(value) for value in (scale.score, scale.threshold))
    score_label, threshold_label = scale.labels
    anchor = "start" if score < 12 else "end" if score > 88 else "middle"
    return (
        f'<svg class="scale" role="img" aria-label="{score_label}, {threshold_label}">'
        '<rect y="24" width="100%" height="8" rx="4" fill="#d9dde4"/>'
        f'<rect x="{threshold:.1f}%" y="24" width="{100 - threshold:.1f}%" height="8" rx="4" fill="#9ccbe8"/>'
        f'<line x1="{threshold:.1f}%" x2="{threshold:.1f}%" y1="20" y2="40" '
        'stroke="#1a202b" stroke-width="2"/>'
        f'<text x="{threshold:.1f}%" y="53" text-anchor="middle" fill="#576072">{threshold_label}</text>'
        f'<circle cx="{score:.1f}%" cy="28" r="7" fill="#1a202b" stroke="#fff" stroke-width="2"/>'
        f'<text x="{score:.1f}%" y="14" text-anchor="{anchor}" font-weight="600" fill="#1a202b">'
        f"{score_label}</text>"
        "</svg>"
    )


def _embedded(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "WEBP", quality=72, method=1)
    return "data:image/webp;base64," + base64.b64encode(file.getbuffer()).decode()
