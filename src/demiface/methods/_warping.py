"""Dynamic image-to-class warping (Wei, Li and Hu, equations 1 and 2).

Equation 2 takes the best photo at every step, so it is banded time warping on the least cost over a person's
photos, and needs no third dimension. Sixteen photos are warped at once, one in each lane of a vector.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from demiface.methods._kernels import LANES
from demiface.methods._layout import LaneGallery, aligned, as_integers, scale_of, squared_norms
from demiface.methods._native import kernel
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
        band = aligned((2 * window + self._packing.rows + 2) * LANES, np.float32)
        return self._searched("patches.warp_for", probe, window, band) / self.scale


def distances(
    probe: np.ndarray, sequences: np.ndarray, owners: Integers | None, window: int, unit: int | None = None
) -> Floats:
    """`WarpingGallery.distances` for a short list that is searched once."""
    return WarpingGallery(sequences, owners, unit).distances(probe, window)


def warping_path(probe: np.ndarray, photos: np.ndarray, window: int, unit: int | None = None) -> WarpingPath:
    """The best path from a probe (M, D) to one person's photos (K, M, D). `unit` is `LaneGallery`'s."""
    if photos.shape[1:] != probe.shape or not len(photos) or window < 0:
        raise ValueError(f"Cannot warp {probe.shape} to {photos.shape} within a window of {window}.")
    (length, depth), scale = probe.shape, scale_of(photos, unit)
    window = min(int(window), length - 1)
    both = np.empty((1 + len(photos), length, 1 + depth), np.int32)
    both[:1, :, 1:], both[1:, :, 1:] = (as_integers(side, photos.dtype) for side in (probe[None], photos))
    both[..., 0] = np.maximum(squared_norms(both[..., 1:]), (unit or 0) ** 2)
    band = length + 1, 2 * window + 3
    tables = np.full(band, np.inf), np.empty(band, np.intp)
    steps, totals = np.full((2 * length, 3), -1, np.intp), np.empty(2 * length)
    kernel("patches.trace")(both[0], both[1:], len(photos), length, depth, window, *tables, steps, totals)
    count = np.count_nonzero(steps[:, 0] >= 0)
    m, n, k = steps[:count][::-1].T
    return WarpingPath(m, n, k, np.diff(totals[:count][::-1], prepend=0) / scale)
