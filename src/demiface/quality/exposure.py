"""Measures of light, from the histogram of the visible face."""

import numpy as np

from demiface.quality.region import VISIBLE, Regions
from demiface.types import Floats

CLIPPED_FROM = 247
"""The first over-exposed grey level, as in OFIQ, the reference implementation of ISO/IEC 29794-5."""
_PERCENTILES = np.array([0.02, 0.9, 0.98])[:, None, None]


def measures(regions: Regions) -> dict[str, Floats]:
    """`brightness` (the 90th percentile), `clipped` (a share), `contrast` and `dynamic_range` (bits).

    Mean luminance is not used, because it mostly measures the colour of the skin. Contrast is the difference
    between the 98th and the 2nd percentile, divided by the 98th, so the amount of light does not change it.
    """
    pairs = zip(regions.grey, regions.windows[:, VISIBLE], strict=True)
    counts = np.array([np.bincount(grey.ravel(), window.ravel(), 256) for grey, window in pairs])
    shares = counts / counts.sum(1, keepdims=True)
    low, bright, high = (shares.cumsum(1) < _PERCENTILES).sum(2, dtype=float)
    return {
        "brightness": bright,
        "clipped": shares[:, CLIPPED_FROM:].sum(1),
        "contrast": (high - low) / np.maximum(high, 1),
        "dynamic_range": np.abs((shares * np.log2(np.maximum(shares, 1e-12))).sum(1)),
    }
