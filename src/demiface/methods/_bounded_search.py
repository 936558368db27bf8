"""Finds the nearest few people under DICW, exactly, without computing most of the distances in full.

A patch's sketch is its projection on the leading principal components. Two sketches are never further apart
than their patches, so warping the sketches gives a lower bound on each person's distance.
"""

from __future__ import annotations

import math

import numpy as np

from demiface.methods._warping import WarpingGallery
from demiface.methods.vectors import squared_norms
from demiface.types import Floats, Integers

# Sketches are scaled to at most this norm, which still fits the kernel's 16 bits after rounding.
_LONGEST = 16_000
_PHOTOS_AT_ONCE = 64
# More than the relative error of a rough square root plus that of a few hundred float32 sums.
_ROUNDING = 5e-4
# Picking a photo out doubles its cost, so if more than this share of people are left, all are warped.
_WORTH_PICKING_OUT = 0.4


class BoundedSearch:
    """`owners` must be those that the gallery was made with. A sketch has `components` values."""

    def __init__(self, gallery: WarpingGallery, owners: Integers, components: int) -> None:
        self._gallery, values = gallery, gallery.values
        sample = values[:: 1 + len(values) // _PHOTOS_AT_ONCE].reshape(-1, gallery.depth).astype(np.float64)
        self._axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :components].copy()
        self._scale = _LONGEST / (np.linalg.norm(sample, axis=1).max() or 1)
        batches = np.split(values, range(_PHOTOS_AT_ONCE, len(values), _PHOTOS_AT_ONCE))
        self._sketches = WarpingGallery(np.concatenate([self._sketched(some) for some in batches]), owners)

    def bounds(self, probe: Integers, window: int) -> Floats:
        """A lower bound on each person's distance. The probe (1, M, D) is from the gallery's `integers`."""
        sketches = self._sketches
        rough = sketches.warped(sketches.packed(self._sketched(probe)), window, rough=True)[0]
        # Rounding moved each value of both sketches by at most a half, and a path has under 2M steps.
        slack = 2 * sketches.length * (math.sqrt(sketches.depth) + 1)
        return (rough * (1 - _ROUNDING) - slack) / (self._scale * self._gallery.scale)

    def nearest(self, probe: np.ndarray, window: int, count: int) -> tuple[Integers, Floats]:
        """The `count` nearest people and their distances, exactly as a full search would give them."""
        gallery = self._gallery
        probe = gallery.integers(probe)
        bounds, packed = self.bounds(probe, window), gallery.packed(probe)
        enrolled = int(np.count_nonzero(bounds < np.inf))
        # The people with the lowest bounds come first. Their distances show who else could be near enough.
        tried = min(max(count, gallery.packing.lanes), enrolled)
        first = bounds.argpartition(tried - 1)[:tried]
        exact = gallery.warped(packed, window, first)[0]
        bounds[first] = np.inf
        rest = np.flatnonzero(bounds <= np.sort(exact[first])[:count][-1])
        if len(rest) > _WORTH_PICKING_OUT * enrolled:
            exact = gallery.warped(packed, window)[0]
        elif len(rest):
            exact[rest] = gallery.warped(packed, window, rest)[0, rest]
        return nearest_of(exact, count)

    def _sketched(self, sequences: Integers) -> Integers:
        sketches = (sequences.reshape(-1, sequences.shape[-1]) @ self._axes) * self._scale
        # Shortening the longest sketches only brings them closer together, so the bound still holds.
        sketches *= _LONGEST / np.sqrt(np.maximum(squared_norms(sketches), _LONGEST**2))[:, None]
        return np.rint(sketches).astype(np.int16).reshape(*sequences.shape[:-1], -1)


def nearest_of(found: Floats, count: int) -> tuple[Integers, Floats]:
    """The people with the least distances, nearest first. A tie goes to the lower number."""
    count = min(count, int(np.isfinite(found).sum()))
    close = np.flatnonzero(found <= np.partition(found, count - 1)[count - 1])
    people = close[np.argsort(found[close], kind="stable")[:count]]
    return people, found[people]
