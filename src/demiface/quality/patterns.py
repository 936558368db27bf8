"""Measures of regular patterns: the blocks of a pixelated photo, and stripes. Periods are in frame pixels.

The occlusion map often mistakes such a pattern for a cover, so the covered regions are searched too. A flaw
of the photo shows in both the upper and the lower half of the face. The weave of a scarf shows in only one.
"""

import numpy as np

from demiface.quality.region import HALVES, VISIBLE, Regions, local_means
from demiface.quality.spectrum import LAPLACIAN_GAIN, PERIOD, amplitudes
from demiface.types import Floats

BLOCK_PERIODS = (3.8, 14.0)
STRIPE_PERIODS = (3.0, 16.0)
LEAST_PEAK_RATIO = 25.0
"""Stripes have at least this many times the mean power of the frequencies around them."""
COVERED_WEIGHT = 0.75
"""Blockiness counts less when covered regions are included, because a cover's straight edges add to it."""

_BLOCKS, _STRIPES = ((low <= PERIOD) & (high >= PERIOD) for low, high in (BLOCK_PERIODS, STRIPE_PERIODS))
_STRIPE_WEIGHTS = np.divide(2, LAPLACIAN_GAIN, np.zeros_like(LAPLACIAN_GAIN), where=_STRIPES)
_PLANE = (-2, -1)


def measures(regions: Regions) -> dict[str, Floats]:
    """`blockiness` and `stripes`, each from 0 to 1."""
    spectra = _edge_spectra(regions)
    visible = spectra[:, VISIBLE].max(_PLANE) * regions.certainty
    in_both = spectra[:, HALVES].min(1).max(_PLANE)
    return {
        "blockiness": np.maximum(visible, COVERED_WEIGHT * in_both),
        "stripes": _stripe_depths(regions).min(1).max(_PLANE),
    }


def _edge_spectra(regions: Regions) -> Floats:
    """The spectrum of the edge strength in each window. Blocks put edges on a grid, which gives it a peak."""
    edges, windows = np.abs(regions.laplacian), regions.windows
    edges = np.minimum(edges, 3 * edges.mean(_PLANE, keepdims=True))
    edges /= local_means(edges, 11) + 0.5
    areas = windows.sum(_PLANE, keepdims=True) + 1
    means = np.einsum("fwyx,fyx->fw", windows, edges)[..., None, None] / areas
    return amplitudes((edges[:, None] - means) * windows) * _BLOCKS / areas


def _stripe_depths(regions: Regions) -> Floats:
    """For each half, the amplitude of each peak in its spectrum as a share of its mean luminance."""
    halves = regions.windows[:, HALVES]
    found = amplitudes(regions.laplacian[:, None] * halves)
    power = found**2
    peaks = found * (power > LEAST_PEAK_RATIO * local_means(power, 21))
    luminance = np.einsum("fwyx,fyx->fw", halves, regions.grey.astype(np.float32))
    return peaks * _STRIPE_WEIGHTS / (luminance[..., None, None] + 1)
