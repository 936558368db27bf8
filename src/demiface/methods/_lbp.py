"""Histogram equalisation and uniform LBP (López Sánchez and González Arrieta, section 3)."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from demiface.types import Floats, Integers, Pixels


def equalised(grey: Pixels) -> Pixels:
    """Equations 1 and 2: each grey level becomes its cumulative count, scaled so that the last is 255."""
    cumulative = np.bincount(grey.ravel(), minlength=256).cumsum()
    return np.rint(cumulative * 255 / grey.size).astype(np.uint8).take(grey)


def bin_count(points: int) -> int:
    """One bin for each uniform pattern, and one for all the rest."""
    return points * (points - 1) + 3


def lbp_labels(grey: Pixels, points: int = 8, radius: float = 1) -> Integers:
    """Each pixel's bin, numbered as in scikit-image's `nri_uniform`. The image has a black surround."""
    angles = 2 * np.pi * np.arange(points) / points
    margin = math.ceil(radius) + 1
    height, width = grey.shape
    padded = np.zeros((height + 2 * margin, width + 2 * margin))
    padded[margin:-margin, margin:-margin] = grey
    return _labels(
        padded, margin, np.round(-radius * np.sin(angles), 5), np.round(radius * np.cos(angles), 5)
    )


def lbp_histograms(
    grey: Pixels, points: int = 8, radius: float = 1, grid: tuple[int, int] = (8, 8)
) -> Floats:
    """Counts of each pattern in each block, in raster order: float32 of shape (rows × columns, bins)."""
    return _histograms(lbp_labels(grey, points, radius), grid[0], grid[1], bin_count(points))


@njit(cache=True, nogil=True)
def _labels(padded: Floats, margin: int, down: Floats, across: Floats) -> Integers:
    height, width, points = padded.shape[0] - 2 * margin, padded.shape[1] - 2 * margin, len(down)
    # Weights come from the absolute position, as in scikit-image, so that ties round the same way.
    rightward = np.empty((points, width))
    for point in range(points):
        for x in range(width):
            rightward[point, x] = (x + across[point]) - (x + math.floor(across[point]))

    labels = np.empty((height, width), np.int32)
    brighter = np.empty((points, width), np.int32)
    ones, runs, start = np.empty(width, np.int32), np.empty(width, np.int32), np.empty(width, np.int32)
    for y in range(height):
        centre = padded[y + margin, margin:]
        for point in range(points):
            row, column = y + math.floor(down[point]), math.floor(across[point])
            downward = (y + down[point]) - row
            upper, lower = (
                padded[row + margin, column + margin :],
                padded[row + margin + 1, column + margin :],
            )
            for x in range(width):
                weight = rightward[point, x]
                top = (1 - weight) * upper[x] + weight * upper[x + 1]
                bottom = (1 - weight) * lower[x] + weight * lower[x + 1]
                brighter[point, x] = (1 - downward) * top + downward * bottom >= centre[x]

        # A uniform pattern is one run of ones round the circle: its length and start name it.
        ones[:], runs[:], start[:] = 0, 0, 0
        for point in range(points):
            bits, before, turn = brighter[point], brighter[point - 1], (points - point) % points
            for x in range(width):
                begins = bits[x] & ~before[x]
                ones[x] += bits[x]
                runs[x] += begins
                start[x] += begins * turn
        for x in range(width):
            label = 1 + (ones[x] - 1) * points + start[x] if ones[x] else 0
            labels[y, x] = label if runs[x] <= 1 else points * (points - 1) + 2
    return labels


@njit(cache=True, nogil=True)
def _histograms(labels: Integers, rows: int, columns: int, bins: int) -> Floats:
    height, width = labels.shape
    block_column = np.empty(width, np.int64)
    for x in range(width):
        block_column[x] = x * columns // width
    counts = np.zeros((rows * columns, bins), np.float32)
    for y in range(height):
        first = y * rows // height * columns
        for x in range(width):
            counts[first + block_column[x], labels[y, x]] += 1
    return counts
