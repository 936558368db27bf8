"""The DICW and NBNN distances from probes to a `_layout.LaneGallery`, whose arrays these kernels take.

Each writes its distances to `found` (probes, people).
"""

import functools
import json
from typing import Any

import numpy as np
from numba import njit

from demiface.methods._compiling import Kernel
from demiface.methods._kernels import Packing
from demiface.methods._kernels.lanes import (
    accumulate_and_fetch,
    blank_tile,
    close_cell,
    keep_least,
    least_of,
    least_with_lane,
    pointer_to,
    squared_costs,
)
from demiface.types import Floats, Integers


@njit(inline="always")
def _least_by_person(
    tile: Any, probes: Any, start: int, photos: Any, at: int, stride: int, slots: int, span: int
) -> Any:
    """Given the first slot's tile, the least squared distances over all of a person's slots and lanes."""
    for slot in range(1, slots):
        tile = least_of(tile, squared_costs(tile, probes, start, photos, at + slot * stride))
    if span > 1:
        tile = least_with_lane(tile, 1)
        if span > 2:
            tile = least_with_lane(tile, 2)
        if span > 4:
            tile = least_with_lane(tile, 4)
        if span > 8:
            tile = least_with_lane(tile, 8)
    return tile


@functools.cache
def warp_for(packing: Packing) -> Kernel:
    rows, words, lanes, tile_format = packing.rows, packing.words, packing.lanes, json.dumps(packing)
    stride = words * lanes

    def warp(
        packed: Integers,
        laid_out: Integers,
        groups: Integers,
        lane_people: Integers,
        found: Floats,
        window: int,
        column: Floats,
    ) -> None:
        """DICW. `column` is scratch space for column n of the warping table, with a vector for each cell.

        It holds one infinite cell, the rows n − window to n + window, another infinite cell, and `rows + 1`
        spare cells for a tile that runs past the band.
        """
        probes, photos, band = pointer_to(packed), pointer_to(laid_out), pointer_to(column)
        length, diagonal, edge = packed.shape[1] - rows, (1 + window) * lanes, (2 + 2 * window) * lanes
        for group in range(len(groups)):
            first, slots, span = groups[group, 0], groups[group, 1], groups[group, 2]
            # Probes are the inner loop, so that they all use a group while it is in the processor's cache.
            for probe in range(len(packed)):
                # A tile enters the table one turn after it is computed. The first turn has no tile yet, so
                # it writes a blank one to the spare cells.
                tile, cell = blank_tile(tile_format), edge + lanes
                for index in range(len(column)):
                    band[index] = 0 if diagonal <= index < diagonal + lanes else np.inf
                for n in range(length):
                    at = (first * length + n * slots) * stride
                    m, end = max(0, n - window), min(length, n + window + 1)
                    while m < end:
                        start = (probe * (length + rows) + m) * words
                        tile = accumulate_and_fetch(tile, band, cell, probes, start, photos, at)
                        close_cell(tile, band, edge)
                        tile = _least_by_person(tile, probes, start, photos, at, stride, slots, span)
                        cell, m = diagonal + (m - n) * lanes, m + rows
                accumulate_and_fetch(tile, band, cell, probes, 0, photos, 0)
                for lane in range(lanes):
                    found[probe, lane_people[group, lane]] = band[diagonal + lane]

    return Kernel(warp, packing)


@functools.cache
def sum_nearest_for(packing: Packing) -> Kernel:
    rows, words, lanes, tile_format = packing.rows, packing.words, packing.lanes, json.dumps(packing)
    stride = words * lanes

    def sum_nearest(
        packed: Integers,
        laid_out: Integers,
        groups: Integers,
        lane_people: Integers,
        found: Floats,
        places: Floats,
        penalties: Floats,
        nearest: Floats,
    ) -> None:
        """NBNN. `places` (2, M) has each patch's position, whose squared distance is added to a pair's cost.

        `penalties` (M + rows,) and `nearest` ((M + rows) × lanes,) are scratch space.
        """
        probes, photos, length = pointer_to(packed), pointer_to(laid_out), places.shape[1]
        for group in range(len(groups)):
            first, slots, span = groups[group, 0], groups[group, 1], groups[group, 2]
            for probe in range(len(packed)):
                for index in range(len(nearest)):
                    nearest[index] = np.inf
                for n in range(length):
                    row, column = places[0, n], places[1, n]
                    for m in range(length):
                        down, across = places[0, m] - row, places[1, m] - column
                        penalties[m] = down * down + across * across
                    at, m = (first * length + n * slots) * stride, 0
                    while m < length:
                        start = (probe * (length + rows) + m) * words
                        tile = squared_costs(blank_tile(tile_format), probes, start, photos, at)
                        tile = _least_by_person(tile, probes, start, photos, at, stride, slots, span)
                        keep_least(tile, pointer_to(penalties), pointer_to(nearest), m)
                        m += rows
                for lane in range(lanes):
                    total = 0.0
                    for m in range(length):
                        total += nearest[m * lanes + lane]
                    found[probe, lane_people[group, lane]] = total

    return Kernel(sum_nearest, packing)
