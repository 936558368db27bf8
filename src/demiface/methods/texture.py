"""What the two papers see of a face: an upright grey crop, its LBP histograms and its difference patches."""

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
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return geometry.warp(grey, geometry.compose(GREY_TO_FRAME, frame_to_crop), (SIDE, SIDE))


def blocks_of(grey: Pixels) -> Floats:
    """Square roots of each block's histogram, between which the Euclidean distance is Hellinger's."""
    # Smoothing first, or the patterns describe the camera's noise more than the face.
    smooth = np.asarray(cv2.GaussianBlur(grey, (0, 0), 1.0), np.uint8)
    counts = lbp_histograms(equalised(smooth), radius=RADIUS, grid=(GRID, GRID))
    return np.sqrt(counts / np.float32((SIDE // GRID) ** 2))


def visibility(hidden: Floats) -> Floats:
    """(blocks,) from a (64, 64) mask. A cover's edge and shadow spoil more of a block than its area."""
    return np.clip(1 - 1.5 * geometry.on_grid(hidden, BLOCKS_TO_FRAME, GRID), 0, 1)
