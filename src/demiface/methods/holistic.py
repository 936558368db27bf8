"""The baselines of Wei, Li and Hu that read a face as one vector of grey levels."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from sklearn.linear_model import lars_path_gram
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from demiface.methods._checks import require_number
from demiface.methods._recogniser import Recogniser, least_by_person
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
    person's coefficients. The l1 solver is scikit-learn's LARS lasso, with the pixels reweighted each round.

    Parameters
    ----------
    tol : stop once a round lowers the objective by less than this share of it.
    max_iter : the most rounds.
    n_jobs : threads, among which the probes are shared out.
    """

    def __init__(self, tol: float = 3e-4, max_iter: int = 100, n_jobs: int | None = None) -> None:
        self.tol, self.max_iter, self.n_jobs = tol, max_iter, n_jobs

    def coefficients(self, X: Pixels) -> Floats:
        """The sparse x for each crop: (photos, enrolled photos)."""
        return np.concatenate(self._in_batches(self._codes, X))

    def _enrol(self, crops: Pixels, owners: Integers) -> None:
        require_number("tol", self.tol, 0, 1)
        require_number("max_iter", self.max_iter, 1, np.inf, Integral)
        self.atoms_, self.owners_ = normalize(_vectors(crops)), owners

    def _distances(self, crops: Pixels) -> Floats:
        distances = []
        for code in self._codes(crops):
            parts = np.zeros((self.owners_.max() + 1, self.atoms_.shape[1]))
            for photo in np.flatnonzero(code):
                parts[self.owners_[photo]] += code[photo] * self.atoms_[photo]
            distances.append(np.linalg.norm(parts.sum(axis=0) - parts, axis=1))
        return np.array(distances)

    def _codes(self, crops: Pixels) -> Floats:
        return np.array([self._code(probe) for probe in normalize(_vectors(crops))])

    def _code(self, probe: Floats) -> Floats:
        """|e| lies under a parabola that touches it at the last round's e, so each round is a lasso."""
        typical = 1 / np.sqrt(len(probe))
        errors, objective = np.full(len(probe), typical / 4), np.inf
        for _ in range(self.max_iter):
            weights = np.maximum(errors, typical / 200) ** -0.5
            atoms = self.atoms_ * weights
            code = lars_path_gram(
                atoms @ (probe * weights),
                atoms @ atoms.T,
                n_samples=1,
                alpha_min=1,
                method="lasso",
                max_iter=10 * len(atoms),
                return_path=False,
            )[2]
            errors = np.abs(probe - code @ self.atoms_)
            before, objective = objective, np.abs(code).sum() + errors.sum()
            if before - objective <= self.tol * objective:
                break
        return code


def _vectors(crops: Pixels) -> Floats:
    return crops.reshape(len(crops), -1).astype(np.float64)
