"""Histogram equalisation and uniform LBP (López Sánchez and González Arrieta, section 3)."""

from __future__ import annotations

import functools
import math

import cv2
import numpy as np

from demiface.methods._native import kernel
from demiface.types import Floats, Integers, Pixels


def equalised(grey: Pixels) -> Pixels:
    """Equations 1 and 2: each grey level becomes its cumulative count, scaled so that the last is 255."""
    cumulative = cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum(dtype=np.float64)
    return np.asarray(cv2.LUT(grey, np.rint(cumulative * 255 / grey.size).astype(np.uint8)), np.uint8)


def bin_count(points: int) -> int:
    """One bin for each uniform pattern, and one for all the rest."""
    return points * (points - 1) + 3


def lbp_labels(grey: Pixels, points: int = 8, radius: float = 1) -> Integers:
    """Each pixel's bin, numbered as in scikit-image's `nri_uniform`. The image has a black surround."""
    (height, width), margin = grey.shape, math.ceil(radius) + 1
    padded = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    padded[margin:-margin, margin:-margin] = grey
    brighter, labels = np.empty((points, width), np.int32), np.empty((height, width), np.int32)
    circle = _circle(height, width, margin, points, radius)
    kernel("histograms.lbp_labels")(padded, height, width, margin, points, *circle, brighter, labels)
    return labels


def lbp_histograms(
    grey: Pixels, points: int = 8, radius: float = 1, grid: tuple[int, int] = (8, 8)
) -> Floats:
    """Counts of each pattern in each block, in raster order: float32 of shape (rows × columns, bins)."""
    (height, width), (rows, columns), bins = grey.shape, grid, bin_count(points)
    counts = np.zeros((rows * columns, bins), np.int32)
    starts = np.arange(height) * rows // height * (columns * bins), np.arange(width) * columns // width * bins
    kernel("histograms.count_labels")(lbp_labels(grey, points, radius), height, width, *starts, counts)
    return counts.astype(np.float32)


@functools.lru_cache(16)
def _circle(
    height: int, width: int, margin: int, points: int, radius: float
) -> tuple[Integers, Floats, Floats]:
    """Each point's offset in the padded image, and its bilinear weights in each row and column.

    The weights come from the absolute position, as in scikit-image, so that ties round the same way.
    """
    angles = 2 * np.pi * np.arange(points)[:, None] / points
    down, across = np.round(-radius * np.sin(angles), 5), np.round(radius * np.cos(angles), 5)
    y, x = np.arange(height), np.arange(width)
    offsets = (np.floor(down) * (width + 2 * margin) + np.floor(across)).astype(np.intp)
    return offsets, (y + down) - (y + np.floor(down)), (x + across) - (x + np.floor(across))
