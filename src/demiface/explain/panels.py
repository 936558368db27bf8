"""Views of one face: its cover, the terms of its score, and the enrolled photo."""

from __future__ import annotations

import cv2
import numpy as np
from PIL import Image, ImageDraw

from demiface import geometry
from demiface.types import CROP_SIDE, Crop, Evidence, Floats, Mask, Pixels

# Okabe and Ito's colours, which the colour-blind can tell apart.
FOR, AGAINST, COVER, INK = (0, 114, 178), (230, 159, 0), (240, 228, 66), (26, 32, 43)
SIDE = 240
# The face frame with a little to spare, in the crop's pixels.
_SHOWN = 172
_FINE = 2 * SIDE


def from_crop(side: int = SIDE) -> Floats:
    """From a crop's pixels to those of a panel."""
    margin = (CROP_SIDE - _SHOWN) / 2
    return geometry.compose(np.array([[1, 0, -margin], [0, 1, -margin]]), geometry.resizing(side / _SHOWN))


def plain(pixels: Pixels) -> Image.Image:
    return Image.fromarray(_view(pixels, SIDE))


def cover(crop: Crop, outline: Mask) -> Image.Image:
    """The face, with its cover outlined and hatched. The line has a dark edge, to show on any cloth."""
    canvas = _view(crop.pixels, _FINE)
    hidden = _view(cv2.GaussianBlur(outline.astype(np.uint8) * 255, (0, 0), 0.8), _FINE) > 127
    stripes = hidden & (np.add.outer(np.arange(_FINE), np.arange(_FINE)) % 26 < 3)
    canvas[stripes] = canvas[stripes] * 0.3 + np.array(COVER) * 0.7
    edges, _ = cv2.findContours(hidden.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for colour, width in (INK, 8), (COVER, 4):
        cv2.drawContours(canvas, edges, -1, colour, width, cv2.LINE_AA)
    return Image.fromarray(canvas).reduce(2)


def regions(crop: Crop, evidence: Evidence, threshold: float) -> Image.Image:
    """A disc for each term that speaks for the match, a diamond for each against. Area is size.

    A disc fills its cell at six times a cell's even share of the threshold, so that a weak score looks weak.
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
