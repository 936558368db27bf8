"""The nearest few people under DICW, exactly, without warping most of the gallery in full.

A patch's sketch is its leading principal components and the norm of the rest. Two sketches are never further
apart than their patches, so warping the sketches gives a lower bound on each person's distance.
"""

from __future__ import annotations

import math

import numpy as np

from demiface.methods._layout import squared_norms
from demiface.methods._warping import WarpingGallery
from demiface.types import Floats, Integers

# The longest sketch, such that it still fits the kernel's 16 bits after rounding.
_LONGEST = 16_000
_PHOTOS_AT_ONCE = 64
# Well above the error of a rough square root, and the rounding of a few hundred float32 sums.
_ROUNDING = 2e-4
# Laying a photo out and warping it takes about twice as long as warping it where it lies.
_WORTH_PICKING_OUT = 0.4


class BoundedSearch:
    """`owners` are those of the gallery. A sketch has `components` values, and the norm of the rest."""

    def __init__(self, gallery: WarpingGallery, owners: Integers, components: int) -> None:
        self._gallery, values = gallery, gallery.values
        sample = values[:: 1 + len(values) // _PHOTOS_AT_ONCE].reshape(-1, gallery.depth).astype(np.float64)
        self._axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :components].copy()
        self._scale = _LONGEST / (np.linalg.norm(sample, axis=1).max() or 1)
        batches = np.split(values, range(_PHOTOS_AT_ONCE, len(values), _PHOTOS_AT_ONCE))
        self._sketches = WarpingGallery(np.concatenate([self._sketched(some) for some in batches]), owners)

    def bounds(self, probe: Integers, window: int) -> Floats:
        """For each person, a value that their distance to the gallery's `integers` (1, M, D) is not below."""
        sketches = self._sketches
        rough = sketches.warped(sketches.packed(self._sketched(probe)), window, rough=True)[0]
        # Rounding moves each value by a half at most, on both sides, and a path has under 2M steps.
        slack = 2 * sketches.length * (math.sqrt(sketches.depth) + 1)
        return (rough * (1 - _ROUNDING) - slack) / (self._scale * self._gallery.scale)

    def nearest(self, probe: np.ndarray, window: int, count: int) -> tuple[Integers, Floats]:
        """The `count` nearest people and their distances, as `nearest_of` the exact search gives them."""
        gallery = self._gallery
        probe = gallery.integers(probe)
        bounds, packed = self.bounds(probe, window), gallery.packed(probe)
        enrolled = int(np.count_nonzero(bounds < np.inf))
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
        """Shortening the longest sketches, like the projection, only brings them closer together."""
        patches = sequences.reshape(-1, sequences.shape[-1]).astype(np.float64)
        norms, leading = squared_norms(patches, np.float64), patches @ self._axes
        sketch = np.empty((len(patches), leading.shape[1] + 1))
        sketch[:, :-1], sketch[:, -1] = leading, np.sqrt(np.abs(norms - squared_norms(leading, np.float64)))
        sketch *= np.minimum(self._scale, _LONGEST / np.sqrt(norms + 1e-9))[:, None]
        return np.rint(sketch).astype(np.int16).reshape(*sequences.shape[:-1], -1)


def nearest_of(found: Floats, count: int) -> tuple[Integers, Floats]:
    """The people with the least distances, nearest first. A tie goes to the lower number."""
    count = min(count, int(np.isfinite(found).sum()))
    close = np.flatnonzero(found <= np.partition(found, count - 1)[count - 1])
    people = close[np.argsort(found[close], kind="stable")[:count]]
    return people, found[people]
