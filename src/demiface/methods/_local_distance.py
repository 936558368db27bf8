"""The local minimum distance of López Sánchez and González Arrieta, equations 4 and 5."""

from __future__ import annotations

import numpy as np

from demiface.methods.vectors import squared_norms
from demiface.types import Floats


def local_minimum_distance(bank: Floats, probe: Floats, bank_norms: Floats | None = None) -> Floats:
    """For each cell, the least squared distance from the probe's block to a clean block of that cell.

    `bank` is (cells, prototypes, D) and `probe` is (cells, D), or (faces, cells, D) for several at once.
    If the bank is used repeatedly, pass `squared_norms(bank)` as `bank_norms` to save computing them.
    """
    if bank_norms is None:
        bank_norms = squared_norms(bank)
    faces = probe.reshape(-1, *probe.shape[-2:]).transpose(1, 0, 2)
    nearest = (bank_norms[:, None] - 2 * (faces @ bank.mT)).min(axis=2)
    return np.maximum(nearest.T.reshape(probe.shape[:-1]) + squared_norms(probe), 0)
