"""The first pass over a gallery."""

from typing import Annotated

import numpy as np

from demiface.methods._kernels import Float32s

Int8s = Annotated[np.ndarray, np.int8]
Int16s = Annotated[np.ndarray, np.int16]


def dot_products(values: Int8s, rows: int, length: int, probe: Int16s, products: Float32s) -> None:
    """Of `probe` (length,) with each row of `values` (rows, length). The sums are exact."""
    for row in range(rows):
        total, start = np.int32(0), row * length
        for column in range(length):
            total = np.int32(total + np.int32(values[start + column]) * np.int32(probe[column]))
        products[row] = total
