"""Histogram equalisation and uniform local binary patterns (LBP).

See López Sánchez and González Arrieta, section 3.
"""

import functools
import math

import cv2
import numpy as np

from demiface.methods._compiling import Kernel
from demiface.types import Floats, Integers, Pixels


def equalised(grey: Pixels) -> Pixels:
    """Equations 1 and 2: each grey level becomes its cumulative count, scaled so that the last is 255."""
    cumulative = cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum(dtype=np.float64)
    return np.asarray(cv2.LUT(grey, np.rint(cumulative * 255 / grey.size).astype(np.uint8)), np.uint8)


def bin_count(points: int) -> int:
    """There is one bin for each uniform pattern, and one for all other patterns."""
    return points * (points - 1) + 3


def lbp_labels(grey: Pixels, points: int = 8, radius: float = 1) -> Integers:
    """Each pixel's bin, numbered as in scikit-image's `nri_uniform`. Beyond the image all is black."""
    (height, width), margin = grey.shape, math.ceil(radius) + 1
    padded = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    padded[margin:-margin, margin:-margin] = grey
    brighter, labels = np.empty((points, width), np.int32), np.empty((height, width), np.int32)
    _label_pixels(padded, margin, *_circle(height, width, points, radius), brighter, labels)
    return labels


def lbp_histograms(
    grey: Pixels, points: int = 8, radius: float = 1, grid: tuple[int, int] = (8, 8)
) -> Floats:
    """Counts of each pattern in each block, in raster order: float32 of shape (rows × columns, bins)."""
    (height, width), (rows, columns), bins = grey.shape, grid, bin_count(points)
    counts = np.zeros(rows * columns * bins, np.int32)
    starts = np.arange(height) * rows // height * (columns * bins), np.arange(width) * columns // width * bins
    _count_labels(lbp_labels(grey, points, radius), *starts, counts)
    return counts.reshape(-1, bins).astype(np.float32)


@functools.lru_cache(16)
def _circle(height: int, width: int, points: int, radius: float) -> tuple[Integers, Floats, Floats]:
    """Where the points lie around a pixel: whole pixels down and across (points, 2), and the fractions left.

    The fractions are given for each row (points, height) and each column (points, width). They differ only by
    rounding, which must be scikit-image's for equal grey levels to give the same pattern as there.
    """
    angles = 2 * np.pi * np.arange(points)[:, None] / points
    down, across = np.round(-radius * np.sin(angles), 5), np.round(radius * np.cos(angles), 5)
    y, x = np.arange(height), np.arange(width)
    offsets = np.floor(np.hstack([down, across])).astype(np.intp)
    return offsets, (y + down) - (y + np.floor(down)), (x + across) - (x + np.floor(across))


@Kernel
def _label_pixels(
    padded: Pixels,
    margin: int,
    offsets: Integers,
    downward: Floats,
    rightward: Floats,
    brighter: Integers,
    labels: Integers,
) -> None:
    """Fill `labels` (height, width). `brighter` (points, width) is scratch space for the bits of one row."""
    (height, width), points = labels.shape, len(offsets)
    for y in range(height):
        centres = padded[y + margin, margin:]
        for point in range(points):
            row, column, down = y + margin + offsets[point, 0], margin + offsets[point, 1], downward[point, y]
            upper, lower = padded[row, column:], padded[row + 1, column:]
            if down == 0 and rightward[point, 0] == 0:
                for x in range(width):
                    brighter[point, x] = upper[x] >= centres[x]
                continue
            for x in range(width):
                right = rightward[point, x]
                top = (1 - right) * upper[x] + right * upper[x + 1]
                bottom = (1 - right) * lower[x] + right * lower[x + 1]
                brighter[point, x] = (1 - down) * top + down * bottom >= centres[x]

        # A uniform pattern has one run of ones round the circle, so the run's length and start identify it.
        # One integer sums three things: the ones in its low byte, the runs in the next, and the start above.
        for x in range(width):
            labels[y, x] = 0
        for point in range(points):
            before, run_begins = (point - 1) % points, 1 << 8 | (points - point) % points << 16
            for x in range(width):
                labels[y, x] += brighter[point, x] + run_begins * (brighter[point, x] > brighter[before, x])
        for x in range(width):
            ones, runs, start = labels[y, x] & 255, labels[y, x] >> 8 & 255, labels[y, x] >> 16
            label = 1 + (ones - 1) * points + start if ones else 0
            labels[y, x] = label if runs <= 1 else points * (points - 1) + 2


@Kernel
def _count_labels(labels: Integers, row_starts: Integers, column_starts: Integers, counts: Integers) -> None:
    """The histogram of the block that holds pixel (y, x) starts at `row_starts[y] + column_starts[x]`."""
    for y in range(len(row_starts)):
        for x in range(len(column_starts)):
            counts[np.uintp(row_starts[y] + column_starts[x] + labels[y, x])] += 1
