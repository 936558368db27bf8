"""Solves SRC's linear programme: the x with the least ‖x‖₁ + ‖y − Ax‖₁, for many y at once.

With B = [A; γI] and b = [y; 0], the objective is a weighted l1 norm of r = b − Bx. Douglas–Rachford splitting
alternates between shrinking r and projecting it back onto the set {b − Bx}. That takes two matrix products
for a whole batch.

The residual of the projection is orthogonal to B. Once scaled to the weights, it is feasible for the dual
programme. It thus gives a lower bound on the optimum, which tells us when to stop.
"""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from demiface.types import Floats

# These four affect only the speed. The step is relative to a typical pixel of a face of unit length.
_GAMMA, _STEP, _RELAXATION, _CHECK_EVERY = 0.3, 0.1, 1.8, 10


class SparseRegression:
    def __init__(self, atoms: Floats) -> None:
        """`atoms` (photos, pixels) are the columns of A, none longer than one."""
        photos, pixels = atoms.shape
        basis = np.hstack([atoms, _GAMMA * np.eye(photos)])
        self._basis = basis.astype(np.float32)
        self._inverse = (np.linalg.inv(basis @ basis.T) @ basis).T.astype(np.float32)
        self._weights = np.r_[np.ones(pixels), np.full(photos, 1 / _GAMMA)].astype(np.float32)
        self._limits = self._weights * np.float32(_STEP / np.sqrt(pixels))

    def solve(self, probes: Floats, tol: float, max_iter: int) -> Floats:
        """The coefficients (probes, photos) for probes (probes, pixels), each within `tol` of optimal."""
        codes, unsolved = np.zeros((len(probes), len(self._basis))), np.arange(len(probes))
        targets = np.hstack([probes, codes]).astype(np.float32)
        state = np.zeros_like(targets)
        for iteration in range(1, max_iter + 1):
            clipped = np.minimum(np.maximum(state, -self._limits), self._limits)
            reflected = targets - state + 2 * clipped
            x = reflected @ self._inverse
            fitted = x @ self._basis
            dual = reflected - fitted
            state += _RELAXATION * (dual - clipped)
            if iteration % _CHECK_EVERY and iteration < max_iter:
                continue
            codes[unsolved] = x
            objective = np.abs(targets - fitted) @ self._weights
            bound = np.einsum("pd,pd->p", targets, dual) / (np.abs(dual / self._weights).max(axis=1) + 1e-30)
            going = objective > (1 + tol) * bound
            if not going.any():
                return codes
            unsolved, targets, state = unsolved[going], targets[going], state[going]
        warnings.warn(
            f"SRC is not proved within tol={tol} for {len(unsolved)} probes. Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=2,
        )
        return codes
