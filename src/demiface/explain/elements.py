"""The elements that an explanation is laid out with. Lengths are CSS pixels.

markup.py writes them as HTML, and pictures.py paints them as an image.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from PIL import Image

INK, FAINT, RULE, GROUND, PAPER = "#1a202b", "#576072", "#d9dde4", "#f3f4f6", "#ffffff"


@dataclass(frozen=True)
class Style:
    """The style of a text. `name` is its CSS class, and `tag` its HTML element.

    With a `ground` colour, the text sits on a rounded background. `sign` is a symbol before the text, and
    that symbol's colour.
    """

    name: str
    size: float
    colour: str = FAINT
    bold: bool = False
    tag: str = "p"
    ground: str | None = None
    sign: tuple[str, str] | None = None


@dataclass(frozen=True)
class Stack:
    """How a group arranges its children: in a column, or `across` in rows that wrap.

    With a `width`, the group has that width whatever its children need.
    """

    name: str
    gap: int
    across: bool = False
    width: int | None = None
    tag: str = "div"


@dataclass(frozen=True)
class Text:
    style: Style
    text: str


@dataclass(frozen=True)
class Rectangle:
    """`box` is left, top, right and bottom. With a `line` width only its edge is drawn."""

    box: tuple[float, float, float, float]
    colour: str
    radius: float = 0
    line: float = 0


@dataclass(frozen=True)
class Label:
    """Text in a drawing, with its baseline at `y`. If it is `on_photo`, it gets a dark edge."""

    text: str
    x: float
    y: float
    colour: str = INK
    bold: bool = True
    anchor: Literal["start", "middle", "end"] = "middle"
    on_photo: bool = False
    size: float = 12.5


@dataclass(frozen=True)
class Drawing:
    """Shapes over an optional centred `image`. `description` is read out by screen readers."""

    width: int
    height: int
    shapes: tuple[Rectangle | Label, ...]
    description: str
    image: Image.Image | None = None


@dataclass(frozen=True)
class Tile:
    """A square image."""

    image: Image.Image
    side: int


@dataclass(frozen=True)
class Group:
    stack: Stack
    children: tuple[Element, ...]


Element: TypeAlias = Text | Drawing | Tile | Group
