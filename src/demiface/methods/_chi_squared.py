"""The distance between two faces' histograms, over the blocks that both show."""

from __future__ import annotations

import numpy as np

from demiface.methods._native import kernel
from demiface.types import Floats, Mask

FURTHEST = 2.0


def masked_chi_squared(probe: Floats, probe_covered: Mask, gallery: Floats, gallery_covered: Mask) -> Floats:
    """The mean χ² from a probe (blocks, bins) to each of (photos, blocks, bins). Histograms sum to one.

    It is FURTHEST where the two have no visible block in common.
    """
    photos, blocks, bins = gallery.shape
    shared = np.ascontiguousarray(~(probe_covered | gallery_covered)).view(np.uint8)
    sums, counts = np.zeros((photos, bins), np.float32), shared.sum(axis=1)
    histograms = (np.ascontiguousarray(side, np.float32) for side in (probe, gallery))
    kernel("histograms.masked_chi_squared")(*histograms, shared, photos, blocks, bins, sums)
    return np.where(counts, sums.sum(axis=1, dtype=np.float64) / np.maximum(counts, 1), FURTHEST)
