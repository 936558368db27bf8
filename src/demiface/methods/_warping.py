"""Dynamic image-to-class warping (Wei, Li and Hu, equations 1 and 2).

Equation 2 takes the best photo at every step, so it is banded time warping on the least cost over a person's
photos, and needs no third dimension. Sixteen photos are warped at once, one in each lane of a vector.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from demiface.methods._lanes import LANES, ROWS, accumulate, close_cell
from demiface.methods._layout import LaneGallery, aligned, least_costs
from demiface.types import Floats, Integers


class WarpingPath(NamedTuple):
    """Step t matches probe patch `m[t]` to patch `n[t]` of photo `k[t]`. The costs add up to the distance."""

    m: Integers
    n: Integers
    k: Integers
    costs: Floats


def window_width(share: float, patches: int) -> int:
    """The paper's l. The small term keeps 0.29 × 100 from rounding down to 28."""
    return math.floor(share * patches + 1e-9)


class WarpingGallery(LaneGallery):
    def distances(self, probe: np.ndarray, window: int) -> Floats:
        """Equation 1 to each person, for a probe (M, D) or several (probes, M, D). `window` is its l."""
        if window < 0:
            raise ValueError(f"The window cannot be {window}.")
        window = min(int(window), self.length - 1)
        return self._searched(_warp, probe, window, aligned((2 * window + ROWS + 2) * LANES, np.float32))


def distances(probe: np.ndarray, sequences: np.ndarray, owners: Integers | None, window: int) -> Floats:
    """`WarpingGallery.distances` for a short list that is searched once."""
    return WarpingGallery(sequences, owners).distances(probe, window)


def warping_path(probe: np.ndarray, photos: np.ndarray, window: int) -> WarpingPath:
    """The best path from a probe (M, D) to one person's photos (K, M, D)."""
    if photos.shape[1:] != probe.shape or not len(photos) or window < 0:
        raise ValueError(f"Cannot warp {probe.shape} to {photos.shape} within a window of {window}.")
    probe, photos = np.ascontiguousarray(probe, np.float32), np.ascontiguousarray(photos, np.float32)
    steps, costs = _trace(probe, photos, int(window))
    return WarpingPath(steps[::-1, 0], steps[::-1, 1], steps[::-1, 2], costs[::-1])


@njit(cache=True, nogil=True)
def _warp(
    probes: np.ndarray,
    photos: np.ndarray,
    groups: Integers,
    lane_people: Integers,
    found: Floats,
    window: int,
    band: Floats,
) -> None:
    """`band` is one column of the table: a closed cell, then the rows from n − window to n + window."""
    length, corner = probes.shape[2] - ROWS, (1 + window) * LANES
    for number in range(len(groups)):
        group = groups[number, 0], groups[number, 1], groups[number, 2]
        # Probes are the inner loop, so that they all meet a group while it is in the cache.
        for index in range(len(probes)):
            probe = probes[index]
            band[:] = np.inf
            band[corner : corner + LANES] = 0
            for n in range(length):
                for m in range(max(0, n - window), min(length, n + window + 1), ROWS):
                    accumulate(least_costs(probe, m, photos, n, group), band, corner + (m - n) * LANES)
                close_cell(band, corner + (window + 1) * LANES)
            for lane in range(LANES):
                found[index, lane_people[number, lane]] = band[corner + lane]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _trace(probe: Floats, photos: Floats, window: int) -> tuple[Integers, Floats]:
    """The path's (m, n, k) and costs, from its end to its start."""
    length, depth = probe.shape
    total = np.full((length + 1, length + 1), np.inf)
    cost, photo = np.empty((length, length)), np.zeros((length, length), np.intp)
    total[0, 0] = 0
    for m in range(length):
        for n in range(max(0, m - window), min(length, m + window + 1)):
            least = np.float32(np.inf)
            for k in range(len(photos)):
                square = np.float32(0)
                for d in range(depth):
                    difference = probe[m, d] - photos[k, n, d]
                    square += difference * difference
                if square < least:
                    least, photo[m, n] = square, k
            cost[m, n] = math.sqrt(least)
            total[m + 1, n + 1] = cost[m, n] + min(total[m, n], total[m, n + 1], total[m + 1, n])

    steps, costs = np.empty((2 * length, 3), np.intp), np.empty(2 * length)
    m, n, count = length - 1, length - 1, 0
    while m >= 0 and n >= 0:
        steps[count, 0], steps[count, 1], steps[count, 2], costs[count] = m, n, photo[m, n], cost[m, n]
        count += 1
        if total[m, n] <= min(total[m, n + 1], total[m + 1, n]):
            m, n = m - 1, n - 1
        elif total[m, n + 1] <= total[m + 1, n]:
            m -= 1
        else:
            n -= 1
    return steps[:count], costs[:count]
