"""What an explanation is laid out with. markup.py writes these as HTML, and pictures.py paints them.

Lengths are CSS pixels.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from PIL import Image

INK, FAINT, RULE, GROUND, PAPER = "#1a202b", "#576072", "#d9dde4", "#f3f4f6", "#ffffff"


@dataclass(frozen=True)
class Style:
    """Of a text. One with a `ground` is set in a pill. `sign` is a mark before it, and that mark's colour."""

    name: str
    size: float
    colour: str = FAINT
    bold: bool = False
    tag: str = "p"
    ground: str | None = None
    sign: tuple[str, str] | None = None


@dataclass(frozen=True)
class Stack:
    """Of a group: its children go down, or `across` and wrap. With a `width` it does not shrink to them."""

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
    """White with a dark edge if it lies `on_photo`. `y` is its baseline."""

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
    """Shapes, over an `image` that is fitted in the middle. `description` is for those who cannot see it."""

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
