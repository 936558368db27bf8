"""Measures of regular patterns: blocks, and stripes. Periods are in the face frame's pixels.

The occlusion map often takes such a pattern for a cover. So they are also sought on the whole face, where a
flaw of the photo shows in both halves, and the weave of a scarf in only one.
"""

import cv2
import numpy as np

from demiface.quality.region import Region
from demiface.quality.spectrum import LAPLACIAN_GAIN, PERIOD, amplitudes
from demiface.types import Floats

BLOCK_PERIODS = (3.8, 14.0)
STRIPE_PERIODS = (3.0, 16.0)
STANDING_OUT = 25.0
"""Stripes have this many times the mean power of the frequencies around them."""
WITH_COVERS = 0.75
"""The weight of blockiness that is seen with the covers, whose own straight edges add some."""

_BLOCKS, _STRIPES = ((low <= PERIOD) & (high >= PERIOD) for low, high in (BLOCK_PERIODS, STRIPE_PERIODS))
_STRIPE_GAIN = LAPLACIAN_GAIN[_STRIPES]


def measures(region: Region) -> dict[str, float]:
    """`blockiness` and `stripes`, each from 0 to 1."""
    edges = np.abs(region.laplacian)
    edges = np.minimum(edges, 3 * edges.mean())
    edges /= cv2.blur(edges, (11, 11)) + 0.5
    visible = _waves(edges, region.window).max() * region.certainty
    in_both = np.minimum(*(_waves(edges, half) for half in region.halves)).max()
    return {
        "blockiness": float(max(visible, WITH_COVERS * in_both)),
        "stripes": float(np.minimum(*(_depths(region, half) for half in region.halves)).max()),
    }


def _waves(edges: Floats, window: Floats) -> Floats:
    """The amplitude of each period in the strength of the edges, which blocks put on a grid."""
    weighted, area = edges * window, window.sum() + 1
    return amplitudes(weighted - window * (weighted.sum() / area))[_BLOCKS] / area


def _depths(region: Region, window: Floats) -> Floats:
    """The amplitude of each wave that stands out, as a share of the mean luminance. Zero for the others."""
    found = amplitudes(region.laplacian * window)
    power = found**2
    standing = (found * (power > STANDING_OUT * cv2.blur(power, (21, 21))))[_STRIPES]
    return 2 * standing / (_STRIPE_GAIN * (np.vdot(window, region.grey) + 1))
