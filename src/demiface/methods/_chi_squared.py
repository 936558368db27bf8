"""The distance between two faces' histograms, over the blocks that both show."""

from __future__ import annotations

import numpy as np
from numba import njit

from demiface.types import Floats, Mask

FURTHEST = 2.0


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def masked_chi_squared(probe: Floats, probe_covered: Mask, gallery: Floats, gallery_covered: Mask) -> Floats:
    """The mean χ² from a probe (blocks, bins) to each of (photos, blocks, bins). Histograms sum to one.

    It is FURTHEST where the two have no visible block in common.
    """
    photos, blocks, bins = gallery.shape
    distances = np.empty(photos)
    for photo in range(photos):
        total, shared = 0.0, 0
        for block in range(blocks):
            if not (probe_covered[block] or gallery_covered[photo, block]):
                chi_squared = np.float32(0)
                for pattern in range(bins):
                    ours, theirs = probe[block, pattern], gallery[photo, block, pattern]
                    chi_squared += (ours - theirs) * (ours - theirs) / (ours + theirs + np.float32(1e-20))
                total, shared = total + float(chi_squared), shared + 1
        distances[photo] = total / shared if shared else FURTHEST
    return distances
