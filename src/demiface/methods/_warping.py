"""Dynamic image-to-class warping (Wei, Li and Hu, equations 1 and 2).

Equation 2 takes the best photo at every step. It therefore equals banded dynamic time warping on the least
cost over a person's photos, and its table needs no third dimension.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from demiface.methods._compiling import Kernel, aligned, has_feature
from demiface.methods._layout import LaneGallery, as_integers, scale_of
from demiface.methods.vectors import squared_norms
from demiface.types import Floats, Integers


class WarpingPath(NamedTuple):
    """Step t matches probe patch `m[t]` to patch `n[t]` of photo `k[t]`. The costs add up to the distance."""

    m: Integers
    n: Integers
    k: Integers
    costs: Floats


def window_width(share: float, patches: int) -> int:
    """The paper's l: how many places a patch may move."""
    # The small term keeps 0.29 × 100 from rounding down to 28.
    return math.floor(share * patches + 1e-9)


class WarpingGallery(LaneGallery):
    def distances(self, probe: np.ndarray, window: int) -> Floats:
        """Each person's distance (equation 1) from a probe (M, D), or from several (probes, M, D)."""
        found = self.warped(self.packed(self.integers(probe)), window)
        return found.reshape(*probe.shape[:-2], self.people)

    def warped(
        self, packed: Integers, window: int, among: Integers | None = None, rough: bool = False
    ) -> Floats:
        """Like `distances`, but for `packed` probes, and optionally only to the people `among`.

        With `rough`, a step's cost may be off by 0.04% of itself, and by one unit of `values`.
        """
        from demiface.methods._kernels.patches import warp_for

        if window < 0:
            raise ValueError(f"The window cannot be {window}.")
        window, packing = min(int(window), self.length - 1), self.packing
        if rough and has_feature("avx2"):
            packing, packed = packing._replace(rough_roots=True), packed.copy()
            packed[..., 0] += 1  # No squared distance is then zero.
        band = aligned((2 * window + packing.rows + 4) * packing.lanes, np.float32)
        return self._searched(warp_for(packing), packed, among, window, band) / self.scale

    def path(self, probe: np.ndarray, person: int, window: int) -> WarpingPath:
        """The best path from a probe (M, D) to one person. Its `k` indexes all of the gallery's photos."""
        photos = self.photos_of(person)
        path = warping_path(self.integers(probe)[0], self.values[photos], window, self._unit)
        return path._replace(k=photos[path.k], costs=path.costs * (self._unit or 1) / self.scale)


def distances(
    probe: np.ndarray, sequences: np.ndarray, owners: Integers | None, window: int, unit: int | None = None
) -> Floats:
    """`WarpingGallery.distances` for a short list that is searched once."""
    return WarpingGallery(sequences, owners, unit).distances(probe, window)


def warping_path(probe: np.ndarray, photos: np.ndarray, window: int, unit: int | None = None) -> WarpingPath:
    """The best path from a probe (M, D) to one person's photos (K, M, D). For `unit`, see `LaneGallery`."""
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
    _trace(both[0], both[1:], window, *tables, steps, totals)
    count = np.count_nonzero(steps[:, 0] >= 0)
    m, n, k = steps[:count][::-1].T
    return WarpingPath(m, n, k, np.diff(totals[:count][::-1], prepend=0) / scale)


@Kernel
def _trace(
    probe: Integers,
    photos: Integers,
    window: int,
    table: Floats,
    chosen: Integers,
    steps: Integers,
    totals: Floats,
) -> None:
    """Fill the warping table for one person, and follow the best path back through it.

    The probe is (M, 1 + D) and the photos are (K, M, 1 + D): each patch is its squared norm, then its values.
    `table` and `chosen` (M + 1, 2 window + 3) hold each cell's total cost and best photo. Only the band is
    stored, with one extra cell at each end of a row, and `table` must start infinite. The path is written
    last step first: (m, n, k) to `steps`, and the cost up to that step to `totals`.
    """
    length = len(probe)
    table[0, window + 1] = 0
    for m in range(length):
        for n in range(max(0, m - window), min(length, m + window + 1)):
            cell, least = n - m + window + 1, np.inf
            for k in range(len(photos)):
                dot = np.int32(0)
                for d in range(1, probe.shape[1]):
                    dot = np.int32(dot + probe[m, d] * photos[k, n, d])
                square = probe[m, 0] + photos[k, n, 0] - 2 * dot
                if square < least:
                    least, chosen[m + 1, cell] = square, k
            before = min(table[m, cell], table[m, cell + 1], table[m + 1, cell - 1])
            table[m + 1, cell] = math.sqrt(least) + before

    m, n, step = length - 1, length - 1, 0
    while m >= 0 and n >= 0:
        cell = n - m + window + 1
        steps[step, 0], steps[step, 1], steps[step, 2] = m, n, chosen[m + 1, cell]
        totals[step] = table[m + 1, cell]
        step += 1
        diagonal, above, left = table[m, cell], table[m, cell + 1], table[m + 1, cell - 1]
        if diagonal <= min(above, left):
            m, n = m - 1, n - 1
        elif above <= left:
            m -= 1
        else:
            n -= 1
