"""The image-to-class distance of naive Bayes nearest neighbour (Boiman, Shechtman and Irani, 2008)."""

from __future__ import annotations

import numpy as np

from demiface.methods._compiling import aligned
from demiface.methods._layout import LaneGallery
from demiface.types import Floats


class PatchBag(LaneGallery):
    def distances(self, probe: np.ndarray, columns: int = 1, position: float = 0) -> Floats:
        """For each person, the sum over the probe's patches p of the least ‖p − g‖² + position × ‖Δ‖².

        Δ is how many rows and columns apart p and the person's patch g lie, in a raster of `columns`. A
        difference patch lies where the first of its two patches does.
        """
        from demiface.methods._kernels.patches import sum_nearest_for

        places = np.array(np.divmod(np.arange(self.length), columns)) * (position**0.5 * self.scale)
        padded = self.length + self.packing.rows
        scratch = np.zeros(padded, np.float32), aligned(padded * self.packing.lanes, np.float32)
        search, packed = sum_nearest_for(self.packing), self.packed(self.integers(probe))
        found = self._searched(search, packed, None, places.astype(np.float32), *scratch)
        return found.reshape(*probe.shape[:-2], self.people) / self.scale**2
