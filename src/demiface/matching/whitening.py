"""Local features, rid of what all faces, poses and lamps share, so that what is left tells people apart."""

from dataclasses import dataclass

import numpy as np

from demiface.types import Floats


def visibility(hidden: Floats) -> Floats:
    """How far to trust a cell with this share hidden: a cover's edge and shadow spoil more than its area."""
    return np.clip(1 - 1.5 * hidden, 0, 1)


@dataclass(frozen=True)
class Whitening:
    """`axes` whitens each cell by itself. `common` holds the directions in which all the cells move together,
    and `damping` how much of each to take away."""

    usual: Floats
    axes: Floats
    common: Floats
    damping: Floats

    def __call__(self, cells: Floats, visible: Floats) -> Floats:
        """(cells, length), and zero where the face is hidden."""
        own = (((cells - self.usual) * visible[:, None])[:, None] @ self.axes)[:, 0]
        shared = (self.common @ own.ravel() * self.damping) @ self.common
        return (own - shared.reshape(own.shape)) * visible[:, None]
