"""Figures with 95% intervals. People are resampled, not photos, since one person's errors go together."""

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
    """A share from 0 to 1, of so many `cases`, with its interval. An empty `group` is all of them."""

    method: str
    condition: str
    group: str
    name: str
    value: float
    low: float
    high: float
    cases: int


class Resamples:
    """`weights[r, p]` is how often resample r holds person p. Resample 0 is the data as they are."""

    def __init__(self, people: Sequence[str] | np.ndarray) -> None:
        names, self.person = np.unique(np.asarray(people), return_inverse=True)
        count = len(names)
        drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self.weights: Integers = np.vstack([np.ones(count), drawn]).astype(np.int32)

    def total(self, amounts: np.ndarray) -> np.ndarray:
        """For each resample, the sum of an amount that each case has."""
        return self.weights @ np.bincount(self.person, amounts, self.weights.shape[1])

    def share(self, part: np.ndarray, whole: np.ndarray) -> Estimate:
        """The sum of `part` over the sum of `whole`, which has no negative amount and some above zero."""
        return self.estimate(self.total(part), whole)

    def estimate(self, parts: Floats, whole: np.ndarray) -> Estimate:
        """From the part that each resample has of `whole`."""
        wholes = self.total(whole)
        shares = parts[wholes > 0] / wholes[wholes > 0]
        value, (low, high) = shares[0], np.quantile(shares, [_TAIL, 1 - _TAIL])
        # Resampling cannot show errors that were never seen, so allow the binomial bound for none.
        unseen = 1 - _TAIL ** (1 / len(np.unique(self.person[whole > 0])))
        low, high = min(low, value, 1 - unseen), max(high, value, unseen)
        return Estimate(float(value), float(low), float(high), int(whole.sum()))
