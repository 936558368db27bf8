"""Dynamic image-to-class warping (Wei, Li and Hu, equations 1 and 2).

Equation 2 takes the best photo at every step, so it is banded time warping on the least cost over a person's
photos, and needs no third dimension. Sixteen photos are warped at once, one in each lane of a vector.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np
from numba import njit

from demiface.methods._lanes import (
    LANES,
    ROWS,
    accumulate,
    close_cell,
    least_of,
    least_with_lane,
    squared_costs,
)
from demiface.types import Floats, Integers


class WarpingPath(NamedTuple):
    """Step t matches probe patch `m[t]` to patch `n[t]` of photo `k[t]`. The costs add up to the distance."""

    m: Integers
    n: Integers
    k: Integers
    costs: Floats


def window_width(share: float, patches: int) -> int:
    """The paper's l. The small term keeps 0.29 × 100 from rounding down to 28."""
    return math.floor(share * patches + 1e-9)


class WarpingGallery:
    """Sequences (photos, M, D) laid out for the kernel, once. It may be searched from several threads.

    `owners` numbers each photo's person from zero, in any order; without it each photo is a person.
    Integer sequences are multiplied as integers, which is exact and twice as quick; their probes must be
    whole numbers too. All values must be finite.
    """

    def __init__(self, sequences: np.ndarray, owners: Integers | None = None) -> None:
        photos, self.length, self.depth = sequences.shape
        owners = np.arange(photos) if owners is None else np.asarray(owners)
        if owners.shape != (photos,):
            raise ValueError(f"There are {photos} sequences but {owners.size} owners.")
        self._whole = sequences.dtype.kind in "iu" and _fits_in_words(sequences)
        counts = np.bincount(owners)
        self.people = len(counts)
        self._groups, self._lane_people, members = _plan(counts, np.argsort(owners, kind="stable"))
        words = 1 + (self.depth + 1) // 2 if self._whole else self.depth
        self._photos = _aligned(members.size * self.length * words, np.int32 if self._whole else np.float32)
        if self._whole:
            _lay_out_pairs(np.ascontiguousarray(sequences, np.int16), self._groups, members, self._photos)
        else:
            _lay_out(np.ascontiguousarray(sequences, np.float32), self._groups, members, self._photos)

    def distances(self, probe: np.ndarray, window: int) -> Floats:
        """Equation 1 to each person, for a probe (M, D) or for several (probes, M, D).

        `window` is l, in patches. A number that owns no photo is infinitely far.
        """
        if probe.shape[-2:] != (self.length, self.depth):
            raise ValueError(f"The probe is {probe.shape[-2:]}, but the gallery {self.length, self.depth}.")
        if window < 0:
            raise ValueError(f"The window cannot be {window}.")
        probes = self._transposed(probe.reshape(-1, self.length, self.depth))
        found = np.full((len(probes), self.people), np.inf, np.float32)
        window = min(int(window), self.length - 1)
        band = _aligned((2 * window + ROWS + 2) * LANES, np.float32)
        _search(probes, self._photos, self._groups, self._lane_people, window, band, found)
        return found.reshape(*probe.shape[:-2], self.people)

    def _transposed(self, probes: np.ndarray) -> np.ndarray:
        """(probes, words, M + ROWS), as `squared_costs` reads them: a tile may run past the last patch."""
        if self._whole:
            if not _fits_in_words(probes) or (probes.dtype.kind == "f" and (probes % 1).any()):
                raise ValueError("A gallery of integer sequences takes probes of small whole numbers only.")
            pairs = np.zeros((len(probes), self.length, 2 + self.depth + self.depth % 2), np.int16)
            pairs[..., 2 : 2 + self.depth] = probes
            norms = np.einsum("...d,...d->...", pairs, pairs, dtype=np.int32)
            pairs *= -2
            probes = pairs.view(np.int32)
            probes[..., 0] = norms
        padded = np.zeros((len(probes), probes.shape[2], self.length + ROWS), self._photos.dtype)
        padded[..., : self.length] = probes.swapaxes(1, 2)
        return padded


def distances(probe: np.ndarray, sequences: np.ndarray, owners: Integers | None, window: int) -> Floats:
    """`WarpingGallery.distances` for a short list that is searched once."""
    return WarpingGallery(sequences, owners).distances(probe, window)


def warping_path(probe: np.ndarray, photos: np.ndarray, window: int) -> WarpingPath:
    """The best path from a probe (M, D) to one person's photos (K, M, D)."""
    if photos.shape[1:] != probe.shape or not len(photos) or window < 0:
        raise ValueError(f"Cannot warp {probe.shape} to {photos.shape} within a window of {window}.")
    probe, photos = np.ascontiguousarray(probe, np.float32), np.ascontiguousarray(photos, np.float32)
    steps, costs = _trace(probe, photos, int(window))
    return WarpingPath(steps[::-1, 0], steps[::-1, 1], steps[::-1, 2], costs[::-1])


def _fits_in_words(sequences: np.ndarray) -> bool:
    """Whether twice each value fits in 16 bits, and each squared distance in 32."""
    largest = max(float(sequences.max(initial=0)), -float(sequences.min(initial=0)))
    return largest < 2**14 and sequences.shape[-1] * (2 * largest) ** 2 < 2**31


def _aligned(words: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare: np.ndarray = np.empty(words + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // 4 :][:words]


def _plan(counts: Integers, photos_by_person: Integers) -> tuple[Integers, Integers, Integers]:
    """Share people out among groups of lanes, so that few lanes idle however uneven their photo counts are.

    In a group each person has `span` lanes, each `slots` photos deep; spare places repeat a photo.
    Returns each group's (first slot, slots, span), each lane's person, and each slot's photo in each lane.
    """
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ordered = counts[order].tolist()
    before = [0, *itertools.accumulate(ordered)]
    rows, firsts, person, slot = [], [], 0, 0
    while person < len(order):
        options = []
        for span in (1, 2, 4, 8, 16):
            end, slots = min(person + LANES // span, len(order)), -(-ordered[person] // span)
            # The recurrence costs a group about half as much as one more slot would.
            options.append(((slots + 0.5) / (before[end] - before[person]), span, slots, end))
        _, span, slots, end = min(options)
        rows.append((slot, slots, span))
        firsts.append(person)
        person, slot = end, slot + slots

    groups, lanes = np.array(rows, np.intp).reshape(-1, 3), np.arange(LANES)
    spans = groups[:, 2:]
    lane_people = order[np.minimum(np.array(firsts, np.intp)[:, None] + lanes // spans, len(order) - 1)]
    group = np.repeat(np.arange(len(groups)), groups[:, 1])
    nth = (np.arange(slot) - groups[group, 0])[:, None] * spans[group] + lanes % spans[group]
    people = lane_people[group]
    return groups, lane_people, photos_by_person[(counts.cumsum() - counts)[people] + nth % counts[people]]


@njit(cache=True, nogil=True)
def _lay_out(sequences: Floats, groups: Integers, members: Integers, photos: Floats) -> None:
    """Write (group, patch, slot, value, lane): the order in which the kernel reads."""
    _, length, depth = sequences.shape
    patches = photos.reshape(-1, depth, LANES)
    for group in range(len(groups)):
        first, slots = groups[group, 0], groups[group, 1]
        for n in range(length):
            for slot in range(slots):
                at = first * length + n * slots + slot
                for lane in range(LANES):
                    photo = members[first + slot, lane]
                    for d in range(depth):
                        patches[at, d, lane] = sequences[photo, n, d]


@njit(cache=True, nogil=True)
def _lay_out_pairs(sequences: Integers, groups: Integers, members: Integers, photos: Integers) -> None:
    """The same order, with each patch as its squared norm and then two values to a word."""
    _, length, depth = sequences.shape
    patches = photos.reshape(-1, 1 + (depth + 1) // 2, LANES)
    for group in range(len(groups)):
        first, slots = groups[group, 0], groups[group, 1]
        for n in range(length):
            for slot in range(slots):
                at = first * length + n * slots + slot
                for lane in range(LANES):
                    photo, norm = members[first + slot, lane], 0
                    for pair in range((depth + 1) // 2):
                        low = int(sequences[photo, n, 2 * pair])
                        high = int(sequences[photo, n, 2 * pair + 1]) if 2 * pair + 1 < depth else 0
                        patches[at, 1 + pair, lane] = (high << 16) | (low & 0xFFFF)
                        norm += low * low + high * high
                    patches[at, 0, lane] = norm


@njit(cache=True, nogil=True)
def _search(
    probes: np.ndarray,
    photos: np.ndarray,
    groups: Integers,
    lane_people: Integers,
    window: int,
    band: Floats,
    found: Floats,
) -> None:
    """`band` is one column of the table: a closed cell, then the rows from n − window to n + window."""
    length, stride = probes.shape[2] - ROWS, probes.shape[1] * LANES
    corner = (1 + window) * LANES
    for group in range(len(groups)):
        first, slots, span = groups[group, 0], groups[group, 1], groups[group, 2]
        # Probes are the inner loop, so that they all meet a group while it is in the cache.
        for index in range(len(probes)):
            probe = probes[index]
            band[:] = np.inf
            band[corner : corner + LANES] = 0
            for n in range(length):
                at = (first * length + n * slots) * stride
                for m in range(max(0, n - window), min(length, n + window + 1), ROWS):
                    tile = squared_costs(probe, m, photos, at)
                    for slot in range(1, slots):
                        tile = least_of(tile, squared_costs(probe, m, photos, at + slot * stride))
                    if span > 1:
                        tile = least_with_lane(tile, 1)
                        if span > 2:
                            tile = least_with_lane(tile, 2)
                        if span > 4:
                            tile = least_with_lane(tile, 4)
                        if span > 8:
                            tile = least_with_lane(tile, 8)
                    accumulate(tile, band, corner + (m - n) * LANES)
                close_cell(band, corner + (window + 1) * LANES)
            for lane in range(LANES):
                found[index, lane_people[group, lane]] = band[corner + lane]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _trace(probe: Floats, photos: Floats, window: int) -> tuple[Integers, Floats]:
    """The path's (m, n, k) and costs, from its end to its start."""
    length, depth = probe.shape
    total = np.full((length + 1, length + 1), np.inf)
    cost, photo = np.empty((length, length)), np.zeros((length, length), np.intp)
    total[0, 0] = 0
    for m in range(length):
        for n in range(max(0, m - window), min(length, m + window + 1)):
            least = np.float32(np.inf)
            for k in range(len(photos)):
                square = np.float32(0)
                for d in range(depth):
                    difference = probe[m, d] - photos[k, n, d]
                    square += difference * difference
                if square < least:
                    least, photo[m, n] = square, k
            cost[m, n] = math.sqrt(least)
            total[m + 1, n + 1] = cost[m, n] + min(total[m, n], total[m, n + 1], total[m + 1, n])

    steps, costs = np.empty((2 * length, 3), np.intp), np.empty(2 * length)
    m, n, count = length - 1, length - 1, 0
    while m >= 0 and n >= 0:
        steps[count, 0], steps[count, 1], steps[count, 2], costs[count] = m, n, photo[m, n], cost[m, n]
        count += 1
        if total[m, n] <= min(total[m, n + 1], total[m + 1, n]):
            m, n = m - 1, n - 1
        elif total[m, n + 1] <= total[m + 1, n]:
            m -= 1
        else:
            n -= 1
    return steps[:count], costs[:count]
