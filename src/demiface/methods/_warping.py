"""Dynamic image-to-class warping (Wei, Li and Hu, equations 1 and 2).

Equation 2 takes the best photo at every step, so it is banded time warping on the least cost over a person's
photos, and needs no third dimension. Many photos are warped at once, one in each lane of a vector.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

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
        found = self.warped(self.packed(self.integers(probe)), window)
        return found.reshape(*probe.shape[:-2], self.people)

    def warped(
        self, packed: Integers, window: int, among: Integers | None = None, rough: bool = False
    ) -> Floats:
        """`distances` from `packed` probes, to everyone or only to some.

        With `rough`, a step's cost may be off by 2⁻¹⁴ of itself, and by one unit of `values`.
        """
        if window < 0:
            raise ValueError(f"The window cannot be {window}.")
        window, packing = min(int(window), self.length - 1), self.packing
        if rough and packing.wide:
            packing, packed = packing._replace(rough_roots=True), packed.copy()
            packed[..., 0] += 1
        band = aligned((2 * window + packing.rows + 4) * packing.lanes, np.float32)
        return self._searched(kernel("patches.warp_for", packing), packed, among, window, band) / self.scale

    def path(self, probe: np.ndarray, person: int, window: int) -> WarpingPath:
        """The best path from a probe (M, D) to one person. Its `k` numbers the gallery's photos."""
        photos = self.photos_of(person)
        path = warping_path(self.integers(probe)[0], self.values[photos], window, self._unit)
        return path._replace(k=photos[path.k], costs=path.costs * (self._unit or 1) / self.scale)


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
