"""Measures of light, from the histogram of the visible face."""

import numpy as np

from demiface.quality.region import Region

CLIPPED_FROM = 247
"""The first over-exposed grey level, as in OFIQ, the reference implementation of ISO/IEC 29794-5."""


def measures(region: Region) -> dict[str, float]:
    """`brightness` (the 90th percentile), `clipped` (a share), `contrast` and `dynamic_range` (bits).

    Mean luminance is not used, because it mostly measures the colour of the skin. Contrast is the difference
    between the 98th and the 2nd percentile, divided by the 98th, so the amount of light does not change it.
    """
    shares = np.bincount(region.grey.ravel(), region.window.ravel(), 256) / region.window.sum(dtype=float)
    low, bright, high = np.searchsorted(shares.cumsum(), (0.02, 0.9, 0.98)).tolist()
    used = shares[shares > 0]
    return {
        "brightness": float(bright),
        "clipped": float(shares[CLIPPED_FROM:].sum()),
        "contrast": (high - low) / max(high, 1),
        "dynamic_range": abs(float(used @ np.log2(used))),
    }
