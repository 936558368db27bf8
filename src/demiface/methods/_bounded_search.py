"""The nearest few people under DICW, exactly, without warping most of the gallery in full.

A patch's sketch is its leading principal components and the norm of the rest. Two sketches are never further
apart than their patches, so warping the sketches gives a lower bound on each person's distance.
"""

from __future__ import annotations

import math

import numpy as np

from demiface.methods._kernels import LANES
from demiface.methods._warping import WarpingGallery, distances
from demiface.types import Floats, Integers

_COMPONENTS = 7
# The most that eight integers may be for their squared distance to fit in 32 bits.
_LARGEST = 8191
_PHOTOS_AT_ONCE = 64
# Well above the rounding of a few hundred float32 sums.
_ROUNDING = 1e-4
# Laying a photo out and warping it takes some five times as long as warping it where it lies.
_WORTH_PICKING_OUT = 0.2


class BoundedSearch:
    """`everyone` is the gallery of these same sequences and owners. None of the three is copied."""

    def __init__(self, sequences: np.ndarray, owners: Integers, everyone: WarpingGallery) -> None:
        self._sequences, self._owners, self._everyone = sequences, owners, everyone
        sample = sequences[:: 1 + len(sequences) // _PHOTOS_AT_ONCE].reshape(-1, sequences.shape[2])
        sample = sample.astype(np.float64)
        self._axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :_COMPONENTS].copy()
        self._scale = _LARGEST / (np.linalg.norm(sample, axis=1).max() or 1)
        sketches = np.empty((*sequences.shape[:2], self._axes.shape[1] + 1), np.int16)
        for first in range(0, len(sequences), _PHOTOS_AT_ONCE):
            some = slice(first, first + _PHOTOS_AT_ONCE)
            sketches[some] = self._sketched(sequences[some])
        self._sketches = WarpingGallery(sketches, owners)

    def bounds(self, probe: np.ndarray, window: int) -> Floats:
        """For each person, a value that their distance is not below."""
        sketch = self._sketched(probe)
        # Rounding moves each value by a half at most, on both sides, and a path has under 2M steps.
        slack = 2 * len(sketch) * math.sqrt(sketch.shape[1])
        return (self._sketches.distances(sketch, window) * (1 - _ROUNDING) - slack) / self._scale

    def nearest(self, probe: np.ndarray, window: int, count: int) -> tuple[Integers, Floats]:
        """The `count` nearest people and their distances, as `nearest_of` the exact search gives them."""
        bounds = self.bounds(probe, window)
        likely = np.argsort(bounds)[: np.isfinite(bounds).sum()]
        first, rest = np.split(likely, [max(count, LANES)])
        exact = np.full(len(bounds), np.inf, np.float32)
        exact[first] = self._exact(probe, window, first)
        rest = rest[bounds[rest] <= np.sort(exact[first])[:count][-1]]
        if len(rest) > _WORTH_PICKING_OUT * len(likely):
            exact = self._everyone.distances(probe, window)
        elif len(rest):
            exact[rest] = self._exact(probe, window, rest)
        return nearest_of(exact, count)

    def _exact(self, probe: np.ndarray, window: int, people: Integers) -> Floats:
        places = np.full(self._everyone.people, -1)
        places[people] = np.arange(len(people))
        owners = places[self._owners]
        photos = np.flatnonzero(owners >= 0)
        return distances(probe, self._sequences[photos], owners[photos], window)

    def _sketched(self, sequences: np.ndarray) -> Integers:
        """Clipping, like the projection, only brings sketches closer together."""
        patches = sequences.reshape(-1, sequences.shape[-1]).astype(np.float64)
        leading = patches @ self._axes
        rest = np.einsum("pd,pd->p", patches, patches) - np.einsum("pd,pd->p", leading, leading)
        sketch = np.column_stack([leading, np.sqrt(np.maximum(rest, 0))]) * self._scale
        return np.rint(sketch).clip(-_LARGEST, _LARGEST).astype(np.int16).reshape(*sequences.shape[:-1], -1)


def nearest_of(found: Floats, count: int) -> tuple[Integers, Floats]:
    """The people with the least distances, nearest first. A tie goes to the lower number."""
    count = min(count, int(np.isfinite(found).sum()))
    close = np.flatnonzero(found <= np.partition(found, count - 1)[count - 1])
    people = close[np.argsort(found[close], kind="stable")[:count]]
    return people, found[people]
