"""The base class of the recognisers. A subclass only computes the distance from a probe to each person."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from demiface.errors import UsageError
from demiface.methods._checks import as_crops, require_number
from demiface.types import Floats, Integers, Pixels

T = TypeVar("T")

_PROBES_AT_ONCE = 64


class OverCrops(BaseEstimator):
    """Tells scikit-learn that the input is three-dimensional: (photos, height, width)."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class Recogniser(ClassifierMixin, OverCrops, ABC):
    """A closed-set classifier: it always names the nearest person, and never says "no match"."""

    n_jobs: int | None

    def fit(self, X: Any, y: Any) -> Self:
        """Enrol the crops `X`, uint8 of shape (photos, height, width). `y` names the person in each."""
        crops, people = as_crops(X), np.asarray(y)
        if people.shape != (len(crops),):
            raise UsageError("bad_crops", f"{len(crops)} crops need one name each, not {people.shape}.")
        classes, owners = np.unique(people, return_inverse=True)
        self._enrol(crops, owners)
        self.classes_, self.crop_shape_ = classes, crops.shape[1:]
        return self

    def decision_function(self, X: Any) -> Floats:
        """Minus the distance from each crop to each of `classes_`: (photos, people), even for two people."""
        return -np.concatenate(self._in_batches(self._distances, X))

    def predict(self, X: Any) -> np.ndarray:
        return self.nearest(X, 1)[0][:, 0]

    def nearest(self, X: Any, count: int = 5) -> tuple[np.ndarray, Floats]:
        """The nearest people to each crop, best first, and their distances: both (photos, count)."""
        require_number("count", count, 1, np.inf, Integral)
        people, distances = zip(*self._in_batches(lambda crops: self._nearest(crops, count), X), strict=True)
        return self.classes_[np.concatenate(people)], np.concatenate(distances)

    @abstractmethod
    def _enrol(self, crops: Pixels, owners: Integers) -> None: ...

    @abstractmethod
    def _distances(self, crops: Pixels) -> Floats: ...

    def _nearest(self, crops: Pixels, count: int) -> tuple[Integers, Floats]:
        distances = self._distances(crops)
        people = np.argsort(distances, kind="stable")[:, :count]
        return people, np.take_along_axis(distances, people, axis=1)

    def _probes(self, X: Any) -> Pixels:
        if not hasattr(self, "classes_"):  # Scikit-learn's check is slow, so it runs only to raise.
            check_is_fitted(self, "classes_")
        return as_crops(X, self.crop_shape_)

    def _in_batches(self, work: Callable[[Pixels], T], X: Any) -> list[T]:
        """Apply `work` to batches of the crops, which limits memory. With `n_jobs`, threads share them."""
        crops = self._probes(X)
        if len(crops) == 1:
            return [work(crops)]
        threads = min(effective_n_jobs(self.n_jobs), len(crops))
        batches = np.array_split(crops, threads * -(-len(crops) // (threads * _PROBES_AT_ONCE)))
        if threads == 1:
            return [work(batch) for batch in batches]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, batches))


def least_by_person(distances: Floats, owners: Integers) -> Floats:
    """Reduce distances (probes, photos) to (probes, people), by taking each person's nearest photo."""
    order = np.argsort(owners, kind="stable")
    return np.minimum.reduceat(
        distances[:, order], np.flatnonzero(np.diff(owners[order], prepend=-1)), axis=1
    )
