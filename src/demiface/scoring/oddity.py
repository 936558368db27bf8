"""How far two photos depart from a gallery's usual look in the same way, which is the sign of a shared flaw.

The quality gate has fixed limits, for flaws that ruin a photo. This needs no name for the flaw, and finds a
mild one the more surely the more alike the gallery's photos are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.scoring.conditions import LOOK
from demiface.types import Floats

# The median and the spread of each measure of `conditions.LOOK`, over 400 web photos.
_WEB_LOOK = np.array(
    [[-0.4, -6.5, 0.058, 0.043, 0.79, 7.1, -0.21, 0.052], [1.7, 4.1, 0.009, 0.007, 0.11, 0.32, 0.25, 0.01]],
    np.float32,
)
LOOK_PRIOR = 3
"""Web photos count as this many of the gallery's people."""
ODD_FROM, ODD_RANGE = 1.75, 2.0
LEAST_SPREAD = 0.25
_MAD_TO_SPREAD = 1.4826


@dataclass(frozen=True, eq=False)
class UsualLook:
    """Each measure's `centre` and `spread`. Both come from medians, which a few odd photos leave be."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, described: Floats) -> UsualLook:
        centre = np.median(described[:, LOOK], axis=0)
        spread = _MAD_TO_SPREAD * np.median(np.abs(described[:, LOOK] - centre), axis=0)
        own = len(described) / (len(described) + LOOK_PRIOR)
        centre, spread = own * np.array([centre, spread]) + (1 - own) * _WEB_LOOK
        # A gallery of copies has no spread at all.
        return cls(centre, np.maximum(spread, LEAST_SPREAD * _WEB_LOOK[1]))

    def shared_oddity(self, probe: Floats, photos: Floats) -> Floats:
        """(photos,), from 0 to 1, from the conditions of a probe and of enrolled photos."""
        own, theirs = ((each[..., LOOK] - self.centre) / self.spread for each in (probe, photos))
        excess = np.maximum(np.minimum(np.abs(own), theirs * np.sign(own)) - ODD_FROM, 0)
        return np.minimum(np.sqrt(np.square(excess).sum(1)) / ODD_RANGE, 1)
