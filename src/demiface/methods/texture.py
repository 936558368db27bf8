"""The upright grey crop that both papers' methods read, and the LBP histograms of its blocks."""

import cv2
import numpy as np

from demiface import geometry
from demiface.methods._lbp import equalised, lbp_histograms
from demiface.types import Floats, Pixels

SIDE = 160
GRID = 8
RADIUS = 2
GREY_TO_FRAME = geometry.compose(
    geometry.resizing(geometry.FRAME_SIDE / SIDE), np.array([[1.0, 0, 0], [0, 1.0, 6]])
)
BLOCKS_TO_FRAME = geometry.compose(geometry.resizing(SIDE / GRID), GREY_TO_FRAME)


def grey_of(pixels: Pixels, frame_to_crop: Floats) -> Pixels:
    """The face as (SIDE, SIDE) grey levels, from an RGB crop and the map from the face frame to that crop."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return geometry.warp(grey, geometry.compose(GREY_TO_FRAME, frame_to_crop), (SIDE, SIDE))


def blocks_of(grey: Pixels) -> Floats:
    """The square roots of each block's histogram, (blocks, bins).

    The Euclidean distance between such roots is the Hellinger distance between the histograms.
    """
    # Without smoothing, the patterns would describe the camera's noise more than the face.
    smooth = np.asarray(cv2.GaussianBlur(grey, (0, 0), 1.0), np.uint8)
    counts = lbp_histograms(equalised(smooth), radius=RADIUS, grid=(GRID, GRID))
    return np.sqrt(counts / np.float32((SIDE // GRID) ** 2))


def visibility(hidden: Floats) -> Floats:
    """How visible each block is, from 0 to 1: (blocks,), from a (64, 64) map of what is hidden.

    The hidden share counts 1.5 times, since a cover's edge and shadow also spoil the pixels near it.
    """
    return np.clip(1 - 1.5 * geometry.on_grid(hidden, BLOCKS_TO_FRAME, GRID), 0, 1)
