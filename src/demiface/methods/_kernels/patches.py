"""Distances between patch sequences. The arrays are those of `_layout.LaneGallery`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from demiface.methods._kernels import Float32s, Float64s, Indices, Int32s, Packing
from demiface.methods._kernels.lanes import (
    accumulate_and_fetch,
    blank_tile_for,
    close_cell,
    keep_least,
    least_of,
    least_with_lane,
    square_root,
    squared_costs,
)


@njit(inline="always")
def _least_by_person(
    tile: Any, probes: Int32s, start: int, photos: Int32s, at: int, stride: int, slots: int, span: int
) -> Any:
    """From the first slot's tile, each squared cost's least over all of a person's slots and lanes."""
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


def warp_for(packing: Packing) -> Callable[..., None]:
    rows, words, lanes, blank_tile = packing.rows, packing.words, packing.lanes, blank_tile_for(packing)
    stride = words * lanes

    def warp(
        probes: Int32s,
        probe_count: int,
        length: int,
        photos: Int32s,
        group_count: int,
        groups: Indices,
        lane_people: Indices,
        found: Float32s,
        people: int,
        window: int,
        band: Float32s,
    ) -> None:
        """DICW. `band` is one column of the table: a closed cell, rows n − window to n + window, a closed
        cell, and `rows + 1` spare ones for a tile to run into."""
        corner, edge = (1 + window) * lanes, (2 + 2 * window) * lanes
        for group in range(group_count):
            first, slots, span = groups[3 * group], groups[3 * group + 1], groups[3 * group + 2]
            # Probes are the inner loop, so that they all meet a group while it is in the cache.
            for probe in range(probe_count):
                # A tile enters the table one turn after it is computed. The blank goes to spare cells.
                tile, cell = blank_tile(), edge + lanes
                for index in range(edge + (rows + 2) * lanes):
                    band[index] = 0 if corner <= index < corner + lanes else np.inf
                for n in range(length):
                    at = (first * length + n * slots) * stride
                    m, end = max(0, n - window), min(length, n + window + 1)
                    while m < end:
                        start = (probe * (length + rows) + m) * words
                        tile = accumulate_and_fetch(tile, band, cell, probes, start, photos, at)
                        close_cell(tile, band, edge)
                        tile = _least_by_person(tile, probes, start, photos, at, stride, slots, span)
                        cell, m = corner + (m - n) * lanes, m + rows
                accumulate_and_fetch(tile, band, cell, probes, 0, photos, 0)
                for lane in range(lanes):
                    found[probe * people + lane_people[group * lanes + lane]] = band[corner + lane]

    return warp


def sum_nearest_for(packing: Packing) -> Callable[..., None]:
    rows, words, lanes, blank_tile = packing.rows, packing.words, packing.lanes, blank_tile_for(packing)
    stride = words * lanes

    def sum_nearest(
        probes: Int32s,
        probe_count: int,
        length: int,
        photos: Int32s,
        group_count: int,
        groups: Indices,
        lane_people: Indices,
        found: Float32s,
        people: int,
        places: Float32s,
        penalties: Float32s,
        nearest: Float32s,
    ) -> None:
        """NBNN. `places` is (2, M): two patches' squared distance there is added to their cost."""
        for group in range(group_count):
            first, slots, span = groups[3 * group], groups[3 * group + 1], groups[3 * group + 2]
            for probe in range(probe_count):
                for index in range((length + rows) * lanes):
                    nearest[index] = np.inf
                for n in range(length):
                    row, column = places[n], places[length + n]
                    for m in range(length):
                        down, across = places[m] - row, places[length + m] - column
                        penalties[m] = down * down + across * across
                    at, m = (first * length + n * slots) * stride, 0
                    while m < length:
                        start = (probe * (length + rows) + m) * words
                        tile = squared_costs(blank_tile(), probes, start, photos, at)
                        tile = _least_by_person(tile, probes, start, photos, at, stride, slots, span)
                        keep_least(tile, penalties, nearest, m)
                        m += rows
                for lane in range(lanes):
                    total = 0.0
                    for m in range(length):
                        total += nearest[m * lanes + lane]
                    found[probe * people + lane_people[group * lanes + lane]] = total

    return sum_nearest


def trace(
    probe: Int32s,
    photos: Int32s,
    photo_count: int,
    length: int,
    depth: int,
    window: int,
    total: Float64s,
    chosen: Indices,
    steps: Indices,
    costs: Float64s,
) -> None:
    """DICW to one person, with its path.

    The probe is (M, 1 + depth) and the photos (photos, M, 1 + depth): a squared norm, then the values.
    `total` and `chosen` are (M + 1, 2 window + 3), a row of the band with a closed cell at either end, and
    `total` starts infinite. The path is written from its end to its start: (m, n, k) to `steps`, and the
    total so far to `costs`.
    """
    width = 2 * window + 3
    total[window + 1] = 0
    for m in range(length):
        for n in range(max(0, m - window), min(length, m + window + 1)):
            cell, least = (m + 1) * width + n - m + window + 1, np.inf
            for k in range(photo_count):
                ours, theirs, dot = m * (1 + depth), (k * length + n) * (1 + depth), np.int32(0)
                for d in range(1, 1 + depth):
                    dot = np.int32(dot + probe[ours + d] * photos[theirs + d])
                square = probe[ours] + photos[theirs] - 2 * dot
                if square < least:
                    least, chosen[cell] = square, k
            total[cell] = square_root(least) + min(
                total[cell - width], total[cell - width + 1], total[cell - 1]
            )

    m, n, step = length - 1, length - 1, 0
    while m >= 0 and n >= 0:
        cell = (m + 1) * width + n - m + window + 1
        steps[3 * step], steps[3 * step + 1], steps[3 * step + 2], costs[step] = (
            m,
            n,
            chosen[cell],
            total[cell],
        )
        step += 1
        diagonal, above, left = total[cell - width], total[cell - width + 1], total[cell - 1]
        if diagonal <= min(above, left):
            m, n = m - 1, n - 1
        elif above <= left:
            m -= 1
        else:
            n -= 1
