"""From coarse distances to a fine outline: a small network follows the cover's edge in the pixels."""

import cv2
import numpy as np

from demiface import geometry
from demiface.networks import Network, standardised
from demiface.types import Crop, Floats, Pixels

GRID = 16
"""Clues come on a grid of this many cells across the head."""
SIDE = 64
"""The outline has this many pixels across the head."""
OUTLINE_TO_FRAME = geometry.chained(geometry.resizing(geometry.HEAD_SIDE / SIDE), geometry.HEAD_TO_FRAME)
GRID_TO_FRAME = geometry.chained(geometry.resizing(geometry.HEAD_SIDE / GRID), geometry.HEAD_TO_FRAME)


def head_of(pixels: Pixels, frame_to_crop: Floats) -> Pixels:
    to_crop = geometry.chained(geometry.HEAD_TO_FRAME, frame_to_crop)
    return geometry.sampled(pixels, to_crop, (geometry.HEAD_SIDE, geometry.HEAD_SIDE))


def seen_in(crop: Crop, frame_to_crop: Floats) -> Floats:
    """One where the outline's pixel lies in the photo, else zero."""
    to_crop = geometry.chained(OUTLINE_TO_FRAME, frame_to_crop)
    return geometry.in_photo(crop, to_crop, (SIDE, SIDE)).astype(np.float32)


def coarse(outline: Floats | Pixels, side: int = GRID) -> Floats:
    return np.asarray(cv2.resize(outline, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def on_grid(outline: Floats, grid_to_frame: Floats, side: int) -> Floats:
    """The mean of an outline over each cell of an upright square grid, in raster order."""
    to_outline = geometry.chained(grid_to_frame, geometry.inverse(OUTLINE_TO_FRAME))
    corners = geometry.moved(np.array([[-0.5, -0.5], [side - 0.5, side - 0.5]]), to_outline)
    (left, top), (right, bottom) = np.round(corners + 0.5).astype(int)
    return coarse(outline[top:bottom, left:right], side).ravel()


def with_seen(clues: Floats, seen: Floats) -> Floats:
    """What lies outside the photo is far from every clean face, and is no clue to a cover."""
    inside = coarse(seen)
    return np.concatenate([clues * inside, inside[None]])


class Outliner:
    def __init__(self, model: bytes) -> None:
        self._network = Network(model, ("output",))

    def __call__(self, head: Pixels, clues: Floats, seen: Floats) -> Floats:
        """The chance that each pixel of the outline is covered."""
        (logits,) = self._network(view=standardised(head), clues=with_seen(clues, seen))
        return (0.5 + 0.5 * np.tanh(logits[0] / 2)) * seen
