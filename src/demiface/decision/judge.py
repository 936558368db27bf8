"""How a recipe's two opinions become one score, and what that score must reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from demiface.decision.strangers import StrangerModel
from demiface.types import Floats

FEWEST_PEOPLE = 10
"""A smaller gallery gets the bar of one this size, as it says too little about its own camera."""
RAREST_KNOWN, STEEPER = 1e-4, 0.5
"""The fitted people cannot show rarer look-alikes, so past that rate the bar rises this much faster."""


@dataclass(frozen=True)
class Judge:
    """The `first` opinion reads every person's vector, the `second` a short list's local features.

    `weight` is the second's against the first's, at most. Where `fixed_camera` is above zero, it has its
    full weight only if the camera lifts it by that many spreads: only then were the photos taken alike.
    `agreement` is the opinions' correlation among strangers.
    `tail` says how much more often than a normal variable look-alikes reach a high score.
    """

    first: StrangerModel
    second: StrangerModel
    weight: float
    fixed_camera: float
    agreement: float
    tail: float

    def weights(self, witnesses: int, lift: float) -> tuple[float, float]:
        """Of the two opinions, such that a stranger's score has no more than unit spread."""
        # Local features say more of the camera than of the face, until other people show what it adds.
        weight = self.weight * witnesses / (witnesses + FEWEST_PEOPLE)
        if self.fixed_camera:
            weight *= min(1.0, max(0.0, lift / self.fixed_camera))
        # A look-alike is one by both opinions, so among high scores they agree more: take halfway to wholly.
        spread = (1 + weight**2 + weight * (1 + self.agreement)) ** 0.5
        return 1 / spread, weight / spread

    def threshold(self, false_match: float, people: int = 1) -> float:
        """The score that a stranger reaches, with any of so many people, in this share of attempts."""
        quantile = normal_quantile(false_match / people)
        beyond = max(0.0, quantile - normal_quantile(RAREST_KNOWN))
        return quantile + self.tail * max(quantile, 0) ** 2 + STEEPER * beyond


def tail_of(scores: Floats, rates: Sequence[float]) -> float:
    """The least `tail` at which no more than each of these shares of strangers' scores reach the bar."""
    normal = np.array([normal_quantile(rate) for rate in rates])
    return max(0.0, float(((np.quantile(scores, 1 - np.array(rates)) - normal) / normal**2).max()))


def normal_quantile(rate: float) -> float:
    return -NormalDist().inv_cdf(max(rate, 1e-300))
