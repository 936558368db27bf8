"""The image-to-class distance of naive Bayes nearest neighbour, which ignores where a patch lies."""

from __future__ import annotations

import numpy as np
from numba import njit

from demiface.methods._lanes import LANES, ROWS, keep_least
from demiface.methods._layout import LaneGallery, aligned, least_costs
from demiface.types import Floats, Integers


class PatchBag(LaneGallery):
    def distances(self, probe: np.ndarray) -> Floats:
        """For each person, the sum over the probe's patches of the squared distance to their nearest one."""
        return self._searched(_sum_nearest, probe, aligned((self.length + ROWS) * LANES, np.float32))


@njit(cache=True, nogil=True)
def _sum_nearest(
    probes: np.ndarray,
    photos: np.ndarray,
    groups: Integers,
    lane_people: Integers,
    found: Floats,
    nearest: Floats,
) -> None:
    length = probes.shape[2] - ROWS
    for number in range(len(groups)):
        group = groups[number, 0], groups[number, 1], groups[number, 2]
        for index in range(len(probes)):
            probe = probes[index]
            nearest[:] = np.inf
            for n in range(length):
                for m in range(0, length, ROWS):
                    keep_least(least_costs(probe, m, photos, n, group), nearest, m * LANES)
            for lane in range(LANES):
                total = 0.0
                for m in range(length):
                    total += nearest[m * LANES + lane]
                found[index, lane_people[number, lane]] = total
