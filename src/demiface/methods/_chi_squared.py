"""The χ² distance between two faces' histograms, over the blocks that are visible in both."""

import numpy as np

from demiface.methods._compiling import Kernel
from demiface.types import Floats, Mask

FURTHEST = 2.0


def masked_chi_squared(probe: Floats, probe_covered: Mask, gallery: Floats, gallery_covered: Mask) -> Floats:
    """The mean χ² from a probe (blocks, bins) to each photo of a gallery (photos, blocks, bins).

    Each histogram must sum to one. The result is FURTHEST for a photo that shares no visible block with the
    probe.
    """
    shared = np.ascontiguousarray(~(probe_covered | gallery_covered))
    sums, counts = np.zeros((len(gallery), gallery.shape[2]), np.float32), shared.sum(axis=1)
    _add_terms(*(np.ascontiguousarray(side, np.float32) for side in (probe, gallery)), shared, sums)
    return np.where(counts, sums.sum(axis=1, dtype=np.float64) / np.maximum(counts, 1), FURTHEST)


@Kernel
def _add_terms(probe: Floats, gallery: Floats, shared: Mask, sums: Floats) -> None:
    """Add each bin's χ² term to `sums` (photos, bins), for the blocks marked in `shared` (photos, blocks)."""
    photos, blocks, bins = gallery.shape
    for photo in range(photos):
        for block in range(blocks):
            if shared[photo, block]:
                for pattern in range(bins):
                    ours, theirs = probe[block, pattern], gallery[photo, block, pattern]
                    difference = ours - theirs
                    sums[photo, pattern] += difference * difference / (ours + theirs + np.float32(1e-20))
