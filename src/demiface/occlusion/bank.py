"""How far each region of a face is from that region of every clean face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demiface.methods._local_distance import local_minimum_distance, squared_norms
from demiface.types import Floats


@dataclass(frozen=True)
class CleanBank:
    """Typical clean faces, cell by cell.

    `prototypes` has shape (cells, prototypes, length). Each is a mean of many faces, so it shows no person.
    `usual` and `spread` are the mean and standard deviation of the distances of other clean faces.
    """

    prototypes: Floats
    usual: Floats
    spread: Floats

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.prototypes)

    def distances(self, cells: Floats) -> Floats:
        """The local minimum distance of each cell, in standard deviations above a clean face's."""
        distance = np.sqrt(local_minimum_distance(self.prototypes, cells, self._norms))
        return (distance - self.usual) / self.spread
