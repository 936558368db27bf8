"""Removing the comb that interlacing leaves on whatever moves.

The comb is detected in the pixels, because a stream's interlacing flag is often missing or wrong.
"""

import cv2
import numpy as np

from demiface.types import Pixels

BLOCK = 32
"""The side in pixels of the squares that are judged as one."""
LEAST_COMB = 3.0
"""Grey levels by which a combed block's rows differ more from the next row than from the next but one."""
_COLUMN_STEP = 8


def deinterlaced(pixels: Pixels) -> Pixels:
    """RGB (height, width, 3). Near a comb, one field is interpolated from the other. The rest stays sharp."""
    height, width = pixels.shape[:2]
    if min(height, width) < BLOCK or not (combed := _combed_blocks(pixels)).any():
        return pixels
    # A blinking lamp may light one field only. Otherwise either will do, whatever their order.
    means = [pixels[first::2, ::_COLUMN_STEP].mean() for first in (0, 1)]
    kept = int(means[1] > 1.1 * means[0])
    between = cv2.sepFilter2D(pixels, -1, np.ones(1), np.array([0.5, 0, 0.5]))
    near = cv2.dilate(combed.astype(np.uint8), np.ones((3, 3), np.uint8))
    replaced = cv2.resize(near, (width, height), interpolation=cv2.INTER_NEAREST)
    replaced[kept::2] = 0
    return np.asarray(cv2.copyTo(between, replaced, pixels.copy()), np.uint8)


def _combed_blocks(pixels: Pixels) -> np.ndarray:
    """Which blocks are combed: there, a row differs more from the next row than from the one after it."""
    green = np.ascontiguousarray(pixels[:, ::_COLUMN_STEP, 1])
    blocks = pixels.shape[1] // BLOCK, pixels.shape[0] // BLOCK
    near, far = (cv2.absdiff(green[:-2], other) for other in (green[1:-1], green[2:]))
    excess = cv2.subtract(near, far, dtype=cv2.CV_32F)
    return np.asarray(cv2.resize(excess, blocks, interpolation=cv2.INTER_AREA) > LEAST_COMB)
