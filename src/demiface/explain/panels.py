"""The images of one face: its cover, the evidence for its score, and the enrolled photo."""

from __future__ import annotations

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from demiface import geometry
from demiface.explain.elements import INK
from demiface.types import CROP_SIDE, Crop, Evidence, Floats, Mask, Pixels

# Okabe and Ito's colours, which colour-blind readers can tell apart.
FOR, AGAINST, COVER = (0, 114, 178), (230, 159, 0), (240, 228, 66)
SIDE = 240
# The side of the square that a panel shows, in the crop's pixels: the face frame and a small margin.
_SHOWN = 172
# Marks are drawn at this size and then reduced, which smooths their edges.
_FINE = 2 * SIDE


def from_crop(side: int = SIDE) -> Floats:
    """The 2×3 map from a crop's pixels to a panel's."""
    margin = (CROP_SIDE - _SHOWN) / 2
    return geometry.compose(np.array([[1, 0, -margin], [0, 1, -margin]]), geometry.resizing(side / _SHOWN))


def plain(pixels: Pixels) -> Image.Image:
    return Image.fromarray(_view(pixels, SIDE))


def cover(crop: Crop, outline: Mask) -> Image.Image:
    """The face, with its cover outlined and hatched. The line has a dark edge, so it shows on any colour."""
    canvas = _view(crop.pixels, _FINE)
    hidden = _view(cv2.GaussianBlur(outline.astype(np.uint8) * 255, (0, 0), 0.8), _FINE) > 127
    stripes = hidden & (np.add.outer(np.arange(_FINE), np.arange(_FINE)) % 26 < 3)
    canvas[stripes] = canvas[stripes] * 0.3 + np.array(COVER) * 0.7
    edges, _ = cv2.findContours(hidden.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for colour, width in (ImageColor.getrgb(INK), 8), (COVER, 4):
        cv2.drawContours(canvas, edges, -1, colour, width, cv2.LINE_AA)
    return Image.fromarray(canvas).reduce(2)


def regions(crop: Crop, evidence: Evidence, threshold: float) -> Image.Image:
    """The face, with a disc on each region that raises the score and a diamond on each that lowers it.

    A mark's area is proportional to its term of the score. A mark fills its cell only when its term is six
    times the threshold divided by the number of cells, so that a weak score has small marks.
    """
    grey = cv2.cvtColor(_view(crop.pixels, _FINE), cv2.COLOR_RGB2GRAY)
    canvas = Image.fromarray((grey * 0.68 + 76).astype(np.uint8)).convert("RGB")
    terms = evidence.regions
    to_panel = geometry.compose(evidence.grid_to_crop, from_crop(_FINE))
    half_cell = np.linalg.norm(to_panel[:, :2], axis=0).min() / 2
    full = max(np.abs(terms).max(), 6 * abs(threshold) / terms.size, 1e-9)
    pen = ImageDraw.Draw(canvas, "RGBA")
    for (row, column), term in np.ndenumerate(terms):
        radius = 0.86 * half_cell * np.sqrt(abs(term) / full)
        if radius < 1.5:
            continue
        x, y = geometry.transform_points(np.array([column + 0.5, row + 0.5]), to_panel)
        if term > 0:
            edge = 1 + (radius > 6)
            pen.circle((x, y), radius + edge, fill=(*FOR, 225), outline="white", width=edge)
        else:
            reach = radius * np.sqrt(np.pi / 2)
            corners = [(x - reach, y), (x, y - reach), (x + reach, y), (x, y + reach)]
            pen.polygon(corners, fill=(*AGAINST, 240), outline=INK)
    return canvas.reduce(2)


def _view(image: np.ndarray, side: int) -> Pixels:
    return geometry.warp(image, geometry.inverse(from_crop(side)), (side, side), cv2.INTER_CUBIC)
