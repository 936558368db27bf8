"""Directions, and their compact form: a byte for each value, so that a million people fit in memory."""

import numpy as np
from numba import njit

from demiface.types import Floats, Integers


def unit(rows: Floats) -> Floats:
    """(..., length), each row scaled to length one. A row of zeros stays."""
    return rows / np.sqrt(np.einsum("...i,...i->...", rows, rows) + np.float32(1e-12))[..., None]


def quantised(rows: Floats) -> tuple[Integers, Floats]:
    """Signed bytes (..., length), and the step (...) that makes each row a unit vector again."""
    largest = np.abs(rows).max(-1, keepdims=True) + np.float32(1e-12)
    values = np.round(rows * (127 / largest))
    return values.astype(np.int8), 1 / np.sqrt(np.einsum("...i,...i->...", values, values) + np.float32(1e-6))


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def dot_products(values: Integers, steps: Floats, probe: Floats) -> Floats:
    """Of a float32 probe (length,) with each quantised row (rows, length)."""
    products = np.empty(len(values), np.float32)
    for row in range(len(values)):
        total = np.float32(0)
        for column in range(len(probe)):
            total += np.float32(values[row, column]) * probe[column]
        products[row] = total * steps[row]
    return products
