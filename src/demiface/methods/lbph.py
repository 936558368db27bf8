"""Finds covered blocks from their LBP histograms, and recognises a face from the blocks that remain.

D. López Sánchez and A. González Arrieta, "Preliminary results on nonparametric facial occlusion detection".
"""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from demiface.errors import UsageError
from demiface.methods._checks import as_crops, require_number, require_pair
from demiface.methods._chi_squared import masked_chi_squared
from demiface.methods._lbp import equalised, lbp_histograms
from demiface.methods._local_distance import local_minimum_distance
from demiface.methods._recogniser import OverCrops, Recogniser, least_by_person
from demiface.methods._resizing import resized
from demiface.methods.vectors import squared_norms
from demiface.types import Floats, Integers, Mask, Pixels

_FACES_AT_ONCE = 32


class LocalDistanceDetector(TransformerMixin, OverCrops):
    """A block is covered when it is far from that block of every clean face (equations 1 to 5).

    Parameters
    ----------
    points, radius : the uniform LBP's P and R.
    grid : rows and columns of blocks.
    size : the height and width to which crops are resized first. None takes them as they are.
    threshold : one squared distance above which any block is covered. None finds it by the paper's rule.
    false_alarms : the share of clean blocks that the threshold may flag. The paper allows none.
    per_block : apply the rule to each block position by itself, so that `threshold_` is (blocks,). The paper
        has one threshold for all blocks. The most variable block, such as hair or a collar, then sets it.
    """

    def __init__(
        self,
        points: int = 8,
        radius: float = 3,
        grid: tuple[int, int] = (6, 4),
        size: tuple[int, int] | None = (160, 160),
        threshold: float | None = None,
        false_alarms: float = 0.0,
        per_block: bool = True,
    ) -> None:
        self.points, self.radius, self.grid, self.size = points, radius, grid, size
        self.threshold, self.false_alarms, self.per_block = threshold, false_alarms, per_block

    def fit(self, X: Any, y: Any = None, validation: Any = None) -> Self:
        """Learn from clean crops, and set the lowest thresholds that flag no block of `validation`.

        Without validation crops, each crop of `X` is compared with the other crops. If `y` names the people,
        it is compared only with other people's crops.
        """
        crops = as_crops(X)
        require_number("points", self.points, 2, 32, Integral)
        require_number("radius", self.radius, 0.5, 32)
        if self.size is not None:
            require_pair("size", self.size)
        require_pair("grid", self.grid, crops.shape[1:] if self.size is None else tuple(self.size))
        self.crop_shape_ = crops.shape[1:]
        # In float64 the squared counts are exact at any block size.
        self.bank_ = np.ascontiguousarray(self.histograms(crops).swapaxes(0, 1), np.float64)
        self._norms = squared_norms(self.bank_)
        if self.threshold is not None:
            require_number("threshold", self.threshold, 0, np.inf)
            self.threshold_: Any = float(self.threshold)
            return self
        require_number("false_alarms", self.false_alarms, 0, 1)
        people = np.arange(len(crops)) if y is None else np.asarray(y)
        clean = self._left_out_distances(people) if validation is None else self.transform(validation)
        axis = 0 if self.per_block else None
        self.threshold_ = np.quantile(clean, 1 - self.false_alarms, axis, method="inverted_cdf")
        return self

    def histograms(self, X: Any) -> Floats:
        """The descriptor of each crop, resized and equalised: counts of shape (photos, blocks, bins)."""
        crops = as_crops(X, self.crop_shape_ if self.size is None else None)
        return np.array(
            [
                lbp_histograms(equalised(self._resized(crop)), self.points, self.radius, self.grid)
                for crop in crops
            ]
        )

    def transform(self, X: Any) -> Floats:
        """Each block's local minimum distance, in raster order: (photos, rows × columns)."""
        check_is_fitted(self, "bank_")
        crops = as_crops(X)
        return np.concatenate(
            [
                local_minimum_distance(self.bank_, self.histograms(some).astype(np.float64), self._norms)
                for some in np.split(crops, range(_FACES_AT_ONCE, len(crops), _FACES_AT_ONCE))
            ]
        )

    def predict(self, X: Any) -> Mask:
        """True where a block is covered, in the shape of `transform`. The paper's mask is the opposite."""
        return self.transform(X) > self.threshold_

    def score(self, X: Any, y: Any) -> float:
        """The share of blocks on which `predict` agrees with the true block masks `y`."""
        covered = self.predict(X)
        return float((covered == np.reshape(y, covered.shape)).mean())

    def _resized(self, crop: Pixels) -> Pixels:
        return crop if self.size is None else resized(crop, self.size)

    def _left_out_distances(self, people: np.ndarray) -> Floats:
        if people.shape != self._norms.shape[1:]:
            raise UsageError("bad_crops", f"Each crop needs one name, or none; these are {people.shape}.")
        if len(np.unique(people)) < 2:
            raise UsageError(
                "bad_crops", "One face sets no threshold. Give validation crops, or a threshold."
            )
        distances = []
        for person in np.unique(people):
            own = people == person
            others = np.where(own, np.inf, self._norms)
            faces = self.bank_[:, own].swapaxes(0, 1)
            distances.append(local_minimum_distance(self.bank_, faces, others))
        return np.concatenate(distances)


class MaskedLBPH(Recogniser):
    """The mean χ² between LBP histograms, over the blocks that are visible in both faces.

    A person is as near as their nearest photo. With no block in common the distance is 2, the most it can be.

    Parameters
    ----------
    detector : a `LocalDistanceDetector`, which also sets the histograms' P, R and grid. It is fitted on the
        enrolled crops, which are thus taken to be clean. Where they are not, fit one on clean faces and
        pass it inside scikit-learn's `FrozenEstimator`.
    n_jobs : threads, among which the probes are shared out.
    """

    def __init__(self, detector: LocalDistanceDetector | None = None, n_jobs: int | None = None) -> None:
        self.detector, self.n_jobs = detector, n_jobs

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        detector = LocalDistanceDetector() if self.detector is None else clone(self.detector)
        # Each face is compared with other people only. One person's photos can be so alike that thresholds
        # set between them would flag a bare face in a later photo.
        self.detector_ = detector.fit(crops, owners if owners.any() else None)
        self.histograms_, self.covered_ = self._histograms_and_cover(crops)
        self.owners_ = owners

    def _distances(self, crops: Pixels) -> Floats:
        distances = [
            masked_chi_squared(histograms, covered, self.histograms_, self.covered_)
            for histograms, covered in zip(*self._histograms_and_cover(crops), strict=True)
        ]
        return least_by_person(np.array(distances), self.owners_)

    def _histograms_and_cover(self, crops: Pixels) -> tuple[Floats, Mask]:
        counts = self.detector_.histograms(crops)
        return counts / counts.sum(axis=-1, keepdims=True), self.detector_.predict(crops)
