"""Directions, and their compact form: a byte for each value, so that a million people fit in memory."""

import numpy as np

from demiface.methods._native import kernel
from demiface.types import Floats, Integers

# Leaves room for a part of a probe that is longer than the whole, and keeps every sum within 32 bits.
_PROBE_STEPS = 8192


def unit(rows: Floats) -> Floats:
    """(..., length), each row scaled to length one. A row of zeros stays."""
    return rows / np.sqrt(np.einsum("...i,...i->...", rows, rows) + np.float32(1e-12))[..., None]


def quantised(rows: Floats) -> tuple[Integers, Floats]:
    """Signed bytes (..., length), and the step (...) that makes each row a unit vector again."""
    largest = np.abs(rows).max(-1, keepdims=True) + np.float32(1e-12)
    values = np.round(rows * (127 / largest))
    return values.astype(np.int8), 1 / np.sqrt(np.einsum("...i,...i->...", values, values) + np.float32(1e-6))


def dot_products(values: Integers, steps: Floats, probe: Floats) -> Floats:
    """Of a probe (length,), of about unit length, with each quantised row (rows, length)."""
    products = np.empty(len(values), np.float32)
    whole = np.round(probe * _PROBE_STEPS).astype(np.int16)
    kernel("vectors.dot_products")(np.ascontiguousarray(values), *values.shape, whole, products)
    products *= steps
    products *= np.float32(1 / _PROBE_STEPS)
    return products
