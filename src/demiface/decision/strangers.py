"""What a stranger would score under these very conditions: first as fitted, then as the gallery shows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.types import Floats, Integers

SPREAD_PRIOR_PEOPLE = 30
"""The fitted spread counts as much as this many of the gallery's people."""
UNEVENNESS = 0.4
"""A camera lifts some faces more than others: by this share of its mean lift, which widens the spread."""
OUTLIER = 3.0


@dataclass(frozen=True)
class Comparison:
    """One face against some people: its likeness to each, and what alone would lift that.

    `gain` is the product of both sides' gains; see `People`.
    """

    likeness: Floats
    gain: Floats
    own_conditions: Floats
    conditions: Floats


@dataclass(frozen=True)
class Scaling:
    """A score is a likeness less its `offset`, over its `scale`."""

    offset: Floats
    scale: Floats
    site: float = 0.0
    """How far the camera was found to lift every score, in fitted spreads."""

    def blended(self, other: Scaling, share: Floats) -> Scaling:
        """This one for `share` of each person, and the other for the rest."""
        offset = other.offset + share * (self.offset - other.offset)
        return Scaling(offset, other.scale + share * (self.scale - other.scale), self.site)

    def __call__(self, likeness: Floats) -> Floats:
        return (likeness - self.offset) / self.scale


@dataclass(frozen=True)
class StrangerModel:
    """`shift`, `log_spread` and `spread_power` give a stranger's likeness from the conditions and the gain.

    A camera that was not fitted on lifts it by `site_shift` spreads more, give or take `site_doubt`.
    """

    shift: Floats
    log_spread: Floats
    spread_power: float
    site_shift: float
    site_doubt: float

    def expected(self, compared: Comparison) -> Scaling:
        """The mean and spread of a stranger's likeness to each person, before the gallery is heard."""
        own = compared.own_conditions
        shift, log_spread = np.array([self.shift @ own, self.log_spread @ own]) @ compared.conditions.T
        return Scaling(compared.gain * shift, np.exp(log_spread + self.spread_power * np.log(compared.gain)))

    def heard(self, compared: Comparison, expected: Scaling, witnesses: Integers) -> Scaling:
        """The same, corrected by the people whom this face is not: they show how a stranger scores today."""
        spread = expected.scale[witnesses].astype(np.float64)
        surprise = (compared.likeness[witnesses] - expected.offset[witnesses]) / spread
        lever = compared.gain[witnesses].astype(np.float64)
        precision = self.site_doubt**-2 + lever @ lever
        site = self.site_shift
        for _ in range(4):
            # The same person under a second name is no stranger, and must not set the bar.
            lift = max(site, 0) * lever
            capped = np.minimum(surprise, lift + OUTLIER * np.hypot(1, UNEVENNESS * lift))
            site = float((self.site_shift * self.site_doubt**-2 + capped @ lever) / precision)
        uneven = (UNEVENNESS * max(site, 0)) ** 2
        scatter = np.sum((capped - site * lever) ** 2 / (1 + uneven * lever**2))
        factor = float((SPREAD_PRIOR_PEOPLE + scatter) / (SPREAD_PRIOR_PEOPLE + len(witnesses)))
        squared_gain = compared.gain**2
        # A gallery that shows a narrower spread than even the fitted one has been lucky.
        variance = np.maximum(1, factor * (1 + uneven * squared_gain))
        widened = np.sqrt(variance + squared_gain / float(precision))
        return Scaling(
            expected.offset + site * compared.gain * expected.scale, expected.scale * widened, site
        )
