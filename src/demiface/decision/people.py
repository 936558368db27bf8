"""A person as one direction, to which each photo adds what it shows.

The direction has unit length however many photos made it, so more photos draw no more strangers.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.decision import conditions
from demiface.decision.strangers import Comparison
from demiface.types import Floats, Integers

_CHUNK = 20_000


@dataclass(frozen=True)
class People:
    """One row for each person.

    `conditions` is the weighted mean of the photos', and `least` the best that any photo had of each.
    `gain` is how much the photos' sum was stretched to unit length: whatever they share grows by as much.
    `length` is that of the sum before.
    """

    directions: Floats
    conditions: Floats
    least: Floats
    gain: Floats
    length: Floats

    def __len__(self) -> int:
        return len(self.directions)

    @classmethod
    def of(cls, vectors: Floats, owners: Integers) -> People:
        starts = np.r_[0, np.flatnonzero(np.diff(owners)) + 1, len(owners)]
        count, width = len(starts) - 1, vectors.shape[1] - conditions.COUNT
        shapes = ((width,), (conditions.COUNT,), (conditions.COUNT,), (), ())
        people = cls(*(np.empty((count, *shape), np.float32) for shape in shapes))
        for first in range(0, count, _CHUNK):
            bounds = starts[first : first + _CHUNK + 1]
            people._fill(slice(first, first + _CHUNK), vectors[bounds[0] : bounds[-1]], bounds - bounds[0])
        return people

    @classmethod
    def one(cls, vectors: Floats) -> People:
        return cls.of(vectors, np.zeros(len(vectors), int))

    def compared_with(self, probe: People) -> Comparison:
        """A likeness is a cosine, scaled so that unrelated directions have unit spread."""
        likeness = self.directions @ (probe.directions[0] * self.stretch)
        return Comparison(likeness, self.gain * probe.gain[0], probe.conditions[0], self.conditions)

    def belonging(self) -> Floats:
        """From zero to one: how surely each person was photographed by the same camera as most others.

        One camera's strangers have a mean likeness of two or more by local features, and other cameras' none.
        """
        others = (self.directions @ self.directions.sum(0) - 1) / max(len(self) - 1, 1)
        return np.clip(others * self.stretch - 1, 0, 1)

    @property
    def stretch(self) -> float:
        return float(self.directions.shape[1] ** 0.5)

    def _fill(self, rows: slice, vectors: Floats, bounds: Integers) -> None:
        embeddings, seen = conditions.unpacked(vectors)
        weights = lengths(embeddings)
        sums, total = _summed(embeddings, bounds), _summed(weights, bounds)
        self.length[rows] = lengths(sums)
        self.directions[rows] = sums / self.length[rows, None]
        self.conditions[rows] = _summed(seen * weights[:, None], bounds) / total[:, None]
        self.least[rows] = np.minimum.reduceat(seen, bounds[:-1])
        self.gain[rows] = total / self.length[rows]


def lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i->...", rows, rows) + np.float32(1e-12))


def _summed(rows: Floats, bounds: Integers) -> Floats:
    return rows if len(rows) == len(bounds) - 1 else np.add.reduceat(rows, bounds[:-1])
