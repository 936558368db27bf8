"""Recognisers that read a face as a sequence of patches.

X. Wei, C.-T. Li and Y. Hu, "Robust face recognition with occlusions in both reference and query images".
"""

from __future__ import annotations

from typing import Any

import numpy as np

from demiface.errors import UsageError
from demiface.methods._bounded_search import BoundedSearch
from demiface.methods._checks import require_number, require_pair
from demiface.methods._nearest_patches import PatchBag
from demiface.methods._patches import difference_patches, plain_patches
from demiface.methods._recogniser import Recogniser, least_by_person
from demiface.methods._warping import WarpingGallery, WarpingPath, window_width
from demiface.types import Floats, Integers, Pixels

_PHOTOS_AT_ONCE = 256
# A larger patch's squared distance could overflow 32 bits.
_MOST_PIXELS = 8192
_MOST_WEIGHT = 1e12
# With fewer people, computing every distance is faster than computing lower bounds first.
_PEOPLE_WORTH_BOUNDING = 500
# The principal components that the lower bound uses. Normalised patches need more for as tight a bound.
_COMPONENTS, _NORMALISED_COMPONENTS = 8, 12


class _PatchRecogniser(Recogniser):
    patch: tuple[int, int]
    normalise: bool
    difference = True

    def _sequences(self, crops: Pixels) -> np.ndarray:
        cut = difference_patches if self.difference else plain_patches
        return cut(crops, self.patch, self.normalise)

    def _enrolled_sequences(self, crops: Pixels) -> np.ndarray:
        require_pair("patch", self.patch, crops.shape[1:])
        if self.patch[0] * self.patch[1] > _MOST_PIXELS:
            raise UsageError("bad_setting", f"patch={self.patch!r} has more than {_MOST_PIXELS} pixels.")
        one = self._sequences(crops[0])
        if not len(one):
            raise UsageError(
                "bad_setting", f"patch={self.patch!r} fills the crop, so there is no difference."
            )
        sequences = np.empty((len(crops), *one.shape), one.dtype)
        for first in range(0, len(crops), _PHOTOS_AT_ONCE):
            some = slice(first, first + _PHOTOS_AT_ONCE)
            sequences[some] = self._sequences(crops[some])
        return sequences


class DICW(_PatchRecogniser):
    """Dynamic image-to-class warping: each step of the path may match a different photo of the person.

    Parameters
    ----------
    patch : height and width of a patch, in pixels. Rows and columns that fill no patch are dropped.
    window : how far a patch may move, as a share of the sequence's length M: l = floor(window × M).
    normalise : centre each difference patch and scale it to about unit length. The paper does not.
    n_jobs : threads, among which the probes are shared out. -1 is one for each core.
    """

    def __init__(
        self,
        patch: tuple[int, int] = (5, 5),
        window: float = 0.1,
        normalise: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.patch, self.window, self.normalise, self.n_jobs = patch, window, normalise, n_jobs

    def warping_path(self, crop: Any, person: Any) -> WarpingPath:
        """The best path from one crop to one person. Its `k` indexes the crops that `fit` was given."""
        probe = self._sequences(self._probes([crop]))[0]
        if person not in self.classes_.tolist():
            raise UsageError("no_such_person", f"{person!r} is not among the fitted people.")
        return self._gallery.path(probe, self.classes_.tolist().index(person), self.window_width_)

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        require_number("window", self.window, 0, 1)
        self._gallery = WarpingGallery(self._enrolled_sequences(crops), owners)
        self.window_width_ = window_width(self.window, self._gallery.length)
        components = _NORMALISED_COMPONENTS if self.normalise else _COMPONENTS
        bounded = self._gallery.people >= _PEOPLE_WORTH_BOUNDING and self._gallery.depth > components
        self._search = BoundedSearch(self._gallery, owners, components) if bounded else None

    def _distances(self, crops: Pixels) -> Floats:
        return self._gallery.distances(self._sequences(crops), self.window_width_)

    def _nearest(self, crops: Pixels, count: int) -> tuple[Integers, Floats]:
        if self._search is None:
            return super()._nearest(crops, count)
        found = [self._search.nearest(probe, self.window_width_, count) for probe in self._sequences(crops)]
        return np.array([people for people, _ in found]), np.array([distances for _, distances in found])


class DTW(_PatchRecogniser):
    """Dynamic time warping to each photo by itself. A person is as near as their nearest photo.

    The parameters are `DICW`'s. With `difference=False` it warps the plain patches.
    """

    def __init__(
        self,
        patch: tuple[int, int] = (5, 5),
        window: float = 0.1,
        difference: bool = True,
        normalise: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.patch, self.window, self.difference = patch, window, difference
        self.normalise, self.n_jobs = normalise, n_jobs

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        require_number("window", self.window, 0, 1)
        self._gallery, self.owners_ = WarpingGallery(self._enrolled_sequences(crops)), owners
        self.window_width_ = window_width(self.window, self._gallery.length)

    def _distances(self, crops: Pixels) -> Floats:
        return least_by_person(
            self._gallery.distances(self._sequences(crops), self.window_width_), self.owners_
        )


class NBNN(_PatchRecogniser):
    """Naive Bayes nearest neighbour: each patch's squared distance to the person's nearest patch, summed.

    The parameters are `DTW`'s, but there is no window: a patch may match one from anywhere on the face.

    `position` is the weight of the squared distance between the two patches' places, counted in patches
    (Boiman, Shechtman and Irani, 2008). Normalised patches are at most 4 apart when squared, and 0.2 suits
    them; plain ones need a weight on the scale of squared grey levels.
    """

    def __init__(
        self,
        patch: tuple[int, int] = (5, 5),
        difference: bool = True,
        normalise: bool = False,
        n_jobs: int | None = None,
        position: float = 0.0,
    ) -> None:
        self.patch, self.difference, self.normalise, self.n_jobs = patch, difference, normalise, n_jobs
        self.position = position

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        require_number("position", self.position, 0, _MOST_WEIGHT)
        self._gallery = PatchBag(self._enrolled_sequences(crops), owners)

    def _distances(self, crops: Pixels) -> Floats:
        return self._gallery.distances(self._sequences(crops), crops.shape[2] // self.patch[1], self.position)
