"""The baselines of Wei, Li and Hu that read a face as one vector of grey levels."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from demiface.methods._checks import require_number
from demiface.methods._recogniser import Recogniser, least_by_person
from demiface.methods._sparse_regression import SparseRegression
from demiface.types import Floats, Integers, Pixels

_PHOTOS_AT_ONCE = 1024


class NearestNeighbour(Recogniser):
    """The Euclidean distance between grey levels. A person is as near as their nearest photo."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        self.crops_, self.owners_ = crops.copy(), owners

    def _distances(self, crops: Pixels) -> Floats:
        probes = _vectors(crops)
        distances = [
            euclidean_distances(probes, _vectors(self.crops_[first : first + _PHOTOS_AT_ONCE]))
            for first in range(0, len(self.crops_), _PHOTOS_AT_ONCE)
        ]
        return least_by_person(np.hstack(distances), self.owners_)


class SRC(Recogniser):
    """Sparse representation classification, in its form for occlusion.

    With the enrolled crops as the columns of A and the probe as y, all of unit length, it minimises
    ‖x‖₁ + ‖e‖₁ subject to y = Ax + e. The distance to a person is ‖y − e − Ax′‖₂, where x′ keeps only that
    person's coefficients.

    Parameters
    ----------
    tol : stop once the objective is proved to be within this share of the optimum.
    max_iter : the most iterations. A few hundred are usual.
    n_jobs : threads, among which the probes are shared out.
    """

    def __init__(self, tol: float = 3e-3, max_iter: int = 5000, n_jobs: int | None = None) -> None:
        self.tol, self.max_iter, self.n_jobs = tol, max_iter, n_jobs

    def coefficients(self, X: Pixels) -> Floats:
        """The x for each crop: (photos, enrolled photos). Unused photos get tiny values, not zeros."""
        return np.concatenate(self._in_batches(self._codes, X))

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        require_number("tol", self.tol, 0, 1)
        require_number("max_iter", self.max_iter, 1, np.inf, Integral)
        self.atoms_, self.owners_ = normalize(_vectors(crops)), owners
        self._regression = SparseRegression(self.atoms_)

    def _distances(self, crops: Pixels) -> Floats:
        codes = self._codes(crops)
        faces = codes @ self.atoms_
        people = (self.owners_ == person for person in range(self.owners_.max() + 1))
        return np.column_stack(
            [np.linalg.norm(faces - codes[:, own] @ self.atoms_[own], axis=1) for own in people]
        )

    def _codes(self, crops: Pixels) -> Floats:
        return self._regression.solve(normalize(_vectors(crops)), self.tol, self.max_iter)


def _vectors(crops: Pixels) -> Floats:
    return crops.reshape(len(crops), -1).astype(np.float64)
