"""The layout of an explanation: the photo, and beside it the words and panels of each face."""

from __future__ import annotations

from collections.abc import Iterator

from PIL import Image

from demiface.explain import panels
from demiface.explain.cards import Card, Scale, Sheet
from demiface.explain.elements import (
    FAINT,
    INK,
    PAPER,
    RULE,
    Drawing,
    Element,
    Group,
    Label,
    Rectangle,
    Stack,
    Style,
    Text,
    Tile,
)

_PHOTO_SIDE, _WORDS_WIDTH, _PANEL_SIDE = 200, 340, 160

TITLE = Style("title", 20, INK, bold=True, tag="h3")
NOTE = Style("note", 13.5)
CAPTION = Style("caption", 12.5, tag="figcaption")
FLAG = Style("flag", 13, "#5c3f00", bold=True, ground="#fdf1d3")
FOR = Style("for", 13.5, sign=("●", "#{:02x}{:02x}{:02x}".format(*panels.FOR)))
AGAINST = Style("against", 13.5, sign=("◆", "#{:02x}{:02x}{:02x}".format(*panels.AGAINST)))
HATCHED = Style("hatched", 13.5, sign=("▨", "#8a7d00"))
BADGES = {
    tone: Style(f"badge-{tone}", 13, colour, bold=True, ground=ground)
    for tone, colour, ground in [
        ("yes", PAPER, "#0067a5"),
        ("no", PAPER, "#566074"),
        ("doubt", INK, "#e69f00"),
        ("fault", PAPER, "#a33f00"),
    ]
}
STYLES = (TITLE, NOTE, CAPTION, FLAG, FOR, AGAINST, HATCHED, *BADGES.values())

PHOTO = Stack("photo", 24, across=True, tag="article")
WHOLE = Stack("whole", 5, width=_PHOTO_SIDE, tag="figure")
FACES = Stack("faces", 28)
FACE = Stack("face", 24, across=True, tag="section")
WORDS = Stack("words", 5, width=_WORDS_WIDTH)
INLINE = Stack("inline", 10, across=True)
PANELS = Stack("panels", 10, across=True)
PANEL = Stack("panel", 5, width=_PANEL_SIDE, tag="figure")
KEY = Stack("key", 18, across=True, tag="aside")
STACKS = (PHOTO, WHOLE, FACES, FACE, WORDS, INLINE, PANELS, PANEL, KEY)


def photo(sheet: Sheet) -> Group:
    faces = Group(FACES, tuple(map(_face, sheet.cards)))
    if not sheet.path:
        return Group(PHOTO, (faces,))
    shown = () if sheet.photo is None else (_boxed(sheet.photo, sheet.cards),)
    return Group(PHOTO, (Group(WHOLE, (*shown, Text(CAPTION, sheet.path))), faces))


def key(scored: bool = True) -> Group:
    """The key to the marks. If no face was `scored`, it explains only the mark for a cover."""
    marks = [Text(HATCHED, "Covers the face")]
    if scored:
        marks += [
            Text(FOR, "Speaks for the match"),
            Text(AGAINST, "Speaks against it"),
            Text(NOTE, "A match needs a score above the threshold"),
        ]
    return Group(KEY, tuple(marks))


def _face(card: Card) -> Group:
    shown = (
        Group(PANEL, (Tile(each.image, _PANEL_SIDE), Text(CAPTION, each.caption))) for each in card.panels
    )
    return Group(FACE, (Group(WORDS, tuple(_words(card))), Group(PANELS, tuple(shown))))


def _words(card: Card) -> Iterator[Element]:
    yield Group(INLINE, (Text(BADGES[card.tone], card.badge), *(Text(FLAG, flag) for flag in card.flags)))
    yield Text(TITLE, card.title)
    if card.subtitle:
        yield Text(NOTE, card.subtitle)
    if card.scale:
        yield _scale(card.scale)
    if card.sums:
        yield Group(INLINE, tuple(map(Text, (FOR, AGAINST, NOTE), card.sums)))
    yield from (Text(NOTE, note) for note in card.notes)


def _boxed(image: Image.Image, cards: tuple[Card, ...]) -> Drawing:
    """The whole photo, with a box and a tag on each face."""
    width, height = (span * _PHOTO_SIDE / max(image.size) for span in image.size)
    x, y = (_PHOTO_SIDE - width) / 2, (_PHOTO_SIDE - height) / 2
    shapes: list[Rectangle | Label] = []
    for number, card in enumerate(cards, 1):
        if card.box is None:
            continue
        left, right = (x + share * width for share in card.box[0::2])
        top, bottom = (y + share * height for share in card.box[1::2])
        # With several faces, names would overlap, so each box shows the number of its card.
        tag = _shortened(card.tag, 22) if len(cards) == 1 else str(number)
        half = 4.2 * len(tag)
        middle = min(max((left + right) / 2, half), _PHOTO_SIDE - half)
        shapes += [
            Rectangle((left, top, right, bottom), INK, 3, line=3.5),
            Rectangle((left, top, right, bottom), PAPER, 3, line=1.5),
            Label(tag, middle, min(bottom + 15, _PHOTO_SIDE - 7), PAPER, on_photo=True),
        ]
    return Drawing(_PHOTO_SIDE, _PHOTO_SIDE, tuple(shapes), "The photo, with a box on each face", image)


def _scale(scale: Scale) -> Drawing:
    edge = 9
    score, threshold = (
        edge + scale.place(each) * (_WORDS_WIDTH - 2 * edge) for each in (scale.score, scale.threshold)
    )
    score_label, threshold_label = scale.labels

    def label(text: str, x: float, y: float, colour: str) -> Label:
        if x < 55:
            return Label(text, max(x - 55, 0), y, colour, colour == INK, "start")
        if x > _WORDS_WIDTH - 55:
            return Label(text, _WORDS_WIDTH, y, colour, colour == INK, "end")
        return Label(text, x, y, colour, colour == INK)

    shapes = (
        Rectangle((0, 24, _WORDS_WIDTH, 32), RULE, 4),
        Rectangle((threshold, 24, _WORDS_WIDTH, 32), "#9ccbe8", 4),
        Rectangle((threshold - 1, 20, threshold + 1, 40), INK),
        Rectangle((score - 8, 20, score + 8, 36), PAPER, 8),
        Rectangle((score - 6, 22, score + 6, 34), INK, 6),
        label(score_label, score, 14, INK),
        label(threshold_label, threshold, 53, FAINT),
    )
    return Drawing(_WORDS_WIDTH, 58, shapes, f"{score_label}, {threshold_label}")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
