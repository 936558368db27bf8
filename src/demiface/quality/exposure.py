"""Measures of light, from the histogram of the visible face."""

import numpy as np

from demiface.quality.region import Region

CLIPPED_FROM = 247
"""The first over-exposed grey level, as in OFIQ, the reference implementation of ISO/IEC 29794-5."""


def measures(region: Region) -> dict[str, float]:
    """`brightness` (the 90th percentile), `clipped` (a share), `contrast` and `dynamic_range` (bits).

    None asks for a mean luminance, which is mostly the colour of the skin. Contrast is the spread between the
    2nd and the 98th percentile over the latter, so it does not change with the amount of light.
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
