"""Measures of regular patterns: the blocks of a pixelated photo, and stripes. Periods are in frame pixels.

The occlusion map often mistakes such a pattern for a cover, so the covered regions are searched too. A flaw
of the photo shows in both the upper and the lower half of the face. The weave of a scarf shows in only one.
"""

import cv2
import numpy as np

from demiface.quality.region import Region
from demiface.quality.spectrum import LAPLACIAN_GAIN, PERIOD, amplitudes
from demiface.types import Floats

BLOCK_PERIODS = (3.8, 14.0)
STRIPE_PERIODS = (3.0, 16.0)
LEAST_PEAK_RATIO = 25.0
"""Stripes have at least this many times the mean power of the frequencies around them."""
COVERED_WEIGHT = 0.75
"""Blockiness counts less when covered regions are included, because a cover's straight edges add to it."""

_BLOCKS, _STRIPES = ((low <= PERIOD) & (high >= PERIOD) for low, high in (BLOCK_PERIODS, STRIPE_PERIODS))
_STRIPE_GAIN = LAPLACIAN_GAIN[_STRIPES]


def measures(region: Region) -> dict[str, float]:
    """`blockiness` and `stripes`, each from 0 to 1."""
    edges = np.abs(region.laplacian)
    edges = np.minimum(edges, 3 * edges.mean())
    edges /= cv2.blur(edges, (11, 11)) + 0.5
    visible = _edge_spectrum(edges, region.window).max() * region.certainty
    in_both = np.minimum(*(_edge_spectrum(edges, half) for half in region.halves)).max()
    return {
        "blockiness": float(max(visible, COVERED_WEIGHT * in_both)),
        "stripes": float(np.minimum(*(_stripe_depths(region, half) for half in region.halves)).max()),
    }


def _edge_spectrum(edges: Floats, window: Floats) -> Floats:
    """The spectrum of the edge strength. Blocks put edges on a regular grid, which gives it a peak."""
    weighted, area = edges * window, window.sum() + 1
    return amplitudes(weighted - window * (weighted.sum() / area))[_BLOCKS] / area


def _stripe_depths(region: Region, window: Floats) -> Floats:
    """The amplitude of each peak in the spectrum, as a share of the mean luminance, and zero elsewhere."""
    found = amplitudes(region.laplacian * window)
    power = found**2
    peaks = (found * (power > LEAST_PEAK_RATIO * cv2.blur(power, (21, 21))))[_STRIPES]
    return 2 * peaks / (_STRIPE_GAIN * (np.vdot(window, region.grey) + 1))
