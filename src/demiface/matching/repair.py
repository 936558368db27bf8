"""From the cells of a covered face to the embedding that it would have had bare."""

from dataclasses import dataclass

import numpy as np

from demiface.types import Floats

# The band of each of SFace's 7×7 cells: brow and eyes, nose, mouth.
_BANDS = np.eye(3, dtype=np.float32)[np.repeat([0, 0, 0, 1, 1, 2, 2], 7)].T
GATES = 2 * len(_BANDS)


def gates(covered: Floats, outside: Floats) -> Floats:
    """(gates, cells): how much of each cell is a visible, or a hidden, part of each band."""
    hidden = np.minimum(covered + outside, 1)
    return np.concatenate([_BANDS * (1 - hidden), _BANDS * hidden])


@dataclass(frozen=True)
class Repair:
    """Linear in the cells, so that a score still splits exactly into what each cell gave.

    `weights` has a matrix for each gate. `for_covered` and `for_outside` undo what a hidden cell adds.
    """

    usual_cells: Floats
    weights: Floats
    for_covered: Floats
    for_outside: Floats
    bias: Floats

    def __call__(self, cells: Floats, covered: Floats, outside: Floats) -> Floats:
        """(cells, length), whose sum is the repaired and whitened embedding."""
        mapped = np.einsum("gc,gcl->cl", gates(covered, outside), (cells - self.usual_cells) @ self.weights)
        undone = covered[:, None] * self.for_covered + outside[:, None] * self.for_outside
        return mapped + undone + self.bias / len(cells)
