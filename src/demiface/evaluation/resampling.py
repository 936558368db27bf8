"""Figures with 95% bootstrap intervals.

People are resampled, not photos, because the errors on one person's photos are correlated.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demiface.types import Floats, Integers

RESAMPLES = 1000
_TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    cases: int


@dataclass(frozen=True)
class Figure:
    """A share from 0 to 1 of a number of `cases`, with its interval. An empty `group` means all groups."""

    method: str
    condition: str
    group: str
    name: str
    value: float
    low: float
    high: float
    cases: int


class Resamples:
    """Bootstrap resamples of the people. The argument names the person of each case.

    `weights[r, p]` is how often resample r contains person p. Resample 0 is the original data.
    """

    def __init__(self, people: Sequence[str] | np.ndarray) -> None:
        names, self.person = np.unique(np.asarray(people), return_inverse=True)
        count = len(names)
        drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self.weights: Integers = np.vstack([np.ones(count), drawn]).astype(np.int32)

    def total(self, amounts: np.ndarray) -> np.ndarray:
        """Sum `amounts` (cases,) in each resample."""
        return self.weights @ np.bincount(self.person, amounts, self.weights.shape[1])

    def share(self, part: np.ndarray, whole: np.ndarray) -> Estimate:
        """The sum of `part` over the sum of `whole`, both (cases,). The sum of `whole` must be positive."""
        return self.estimate(self.total(part), whole)

    def estimate(self, parts: Floats, whole: np.ndarray) -> Estimate:
        """Like `share`, but `parts` (resamples,) is already summed in each resample."""
        wholes = self.total(whole)
        shares = parts[wholes > 0] / wholes[wholes > 0]
        value, (low, high) = shares[0], np.quantile(shares, [_TAIL, 1 - _TAIL])
        # Resampling cannot produce errors that never occurred. So the interval always reaches the binomial
        # bound for seeing no error among this many people.
        unseen = 1 - _TAIL ** (1 / len(np.unique(self.person[whole > 0])))
        low, high = min(low, value, 1 - unseen), max(high, value, unseen)
        return Estimate(float(value), float(low), float(high), int(whole.sum()))
