"""Unit vectors, and their quantised form: one byte for each value, so that a million people fit in memory."""

import numpy as np

from demiface.methods._compiling import Kernel
from demiface.types import Floats, Integers

# A probe is multiplied by this and rounded to int16. Values up to 4 then fit, and so does each sum in int32.
_PROBE_SCALE = 8192


def squared_norms(rows: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """The squared length of each row of (..., length), summed in `dtype` or else in the rows' own."""
    return np.einsum("...i,...i->...", rows, rows, dtype=dtype, casting="unsafe")


def unit(rows: Floats) -> Floats:
    """Scale each row of (..., length) to length one. A row of zeros stays zero."""
    return rows / np.sqrt(squared_norms(rows) + np.float32(1e-12))[..., None]


def shortened(rows: Floats, axes: Floats, shares: Floats) -> Floats:
    """Take from each row (..., length) a share (...) of its part along a unit axis (..., length)."""
    return rows - (np.vecdot(rows, axes) * shares)[..., None] * axes


def quantised(rows: Floats) -> tuple[Integers, Floats]:
    """Each row as signed bytes (..., length), and the factor (...) that scales those bytes to length one."""
    largest = np.abs(rows).max(-1, keepdims=True) + np.float32(1e-12)
    values = np.round(rows * (127 / largest))
    return values.astype(np.int8), 1 / np.sqrt(squared_norms(values) + np.float32(1e-6))


def dot_products(values: Integers, steps: Floats, probe: Floats) -> Floats:
    """The dot product of a probe (length,), of about unit length, with each row that `quantised` gave."""
    products = np.empty(len(values), np.float32)
    _multiply_rows(np.ascontiguousarray(values), np.round(probe * _PROBE_SCALE).astype(np.int16), products)
    products *= steps
    products *= np.float32(1 / _PROBE_SCALE)
    return products


@Kernel
def _multiply_rows(values: Integers, probe: Integers, products: Floats) -> None:
    for row in range(len(values)):
        # Without these casts Numba sums in 64 bits, which takes twice as many vector instructions.
        total = np.int32(0)
        for column in range(values.shape[1]):
            total = np.int32(total + np.int32(values[row, column]) * np.int32(probe[column]))
        products[row] = total
