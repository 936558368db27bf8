"""From coarse distances to a fine outline: a small network follows the cover's edge in the pixels."""

from pathlib import Path

import cv2
import numpy as np

from demiface import geometry
from demiface.models.runtime import Network, standardised
from demiface.types import Floats, Pixels

GRID = 16
"""Clues come on a grid of this many cells across the head."""
GRID_TO_FRAME = geometry.compose(geometry.resizing(geometry.HEAD_SIDE / GRID), geometry.HEAD_TO_FRAME)


def coarse(outline: Floats | Pixels, side: int = GRID) -> Floats:
    return np.asarray(cv2.resize(outline, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def with_seen(clues: Floats, seen: Floats) -> Floats:
    """What lies outside the photo is far from every clean face, and is no clue to a cover."""
    inside = coarse(seen)
    return np.concatenate([clues * inside, inside[None]])


class Segmenter:
    def __init__(self, model: Path) -> None:
        self._network = Network(model)

    def __call__(self, head: Pixels, clues: Floats, seen: Floats) -> Floats:
        """The chance that each pixel of the outline is covered."""
        (logits,) = self._network(standardised(head)[None], with_seen(clues, seen)[None])
        return (0.5 + 0.5 * np.tanh(logits[0, 0] / 2)) * seen
