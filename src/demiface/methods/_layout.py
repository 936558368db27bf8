"""A gallery of patch sequences, laid out so that a kernel reads it once, front to back, a photo to a lane."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit

from demiface.methods._lanes import LANES, ROWS, least_of, least_with_lane, squared_costs, write_norms
from demiface.types import Integers


class LaneGallery:
    """Sequences (photos, M, D), prepared once. It may be searched from several threads.

    `owners` numbers each photo's person from zero, in any order; without it each photo is a person.
    Integer sequences are multiplied as integers, which is exact and twice as quick; their probes must be
    whole numbers too. All values must be finite.
    """

    def __init__(self, sequences: np.ndarray, owners: Integers | None = None) -> None:
        photos, self.length, self.depth = sequences.shape
        owners = np.arange(photos) if owners is None else np.asarray(owners)
        if owners.shape != (photos,):
            raise ValueError(f"There are {photos} sequences but {owners.size} owners.")
        counts = np.bincount(owners)
        self.people = len(counts)
        self._groups, self._lane_people, members = _plan(
            counts, np.argsort(-counts, kind="stable"), np.argsort(owners, kind="stable")
        )
        self._whole = sequences.dtype.kind in "iu" and _fits_in_words(sequences)
        words = 1 + (self.depth + 1) // 2 if self._whole else self.depth
        self._photos = aligned(members.size * self.length * words, np.int32 if self._whole else np.float32)
        values = np.ascontiguousarray(sequences, np.int16 if self._whole else np.float32).ravel()
        lay_out = _lay_out_pairs if self._whole else _lay_out
        lay_out(values, self.length, self.depth, self._groups, members, self._photos)

    def _searched(self, kernel: Any, probe: np.ndarray, *settings: object) -> np.ndarray:
        """A kernel's distances to each person. A number that owns no photo is infinitely far."""
        if probe.shape[-2:] != (self.length, self.depth):
            raise ValueError(f"The probe is {probe.shape[-2:]}, but the gallery {self.length, self.depth}.")
        probes = self._transposed(probe.reshape(-1, self.length, self.depth))
        found = np.full((len(probes), self.people), np.inf, np.float32)
        kernel(probes, self._photos, self._groups, self._lane_people, found, *settings)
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


def aligned(words: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare: np.ndarray = np.empty(words + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // 4 :][:words]


@njit(inline="always")
def least_costs(probe: np.ndarray, m: int, photos: np.ndarray, n: int, group: tuple[int, int, int]) -> Any:
    """The tile of squared costs from probe patch m on to patch n, each the least over a person's photos."""
    first, slots, span = group
    length, stride = probe.shape[1] - ROWS, probe.shape[0] * LANES
    at = (first * length + n * slots) * stride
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
    return tile


def _fits_in_words(sequences: np.ndarray) -> bool:
    """Whether twice each value fits in 16 bits, and each squared distance in 32."""
    largest = max(float(sequences.max(initial=0)), -float(sequences.min(initial=0)))
    return largest < 2**14 and sequences.shape[-1] * (2 * largest) ** 2 < 2**31


@njit(cache=True, nogil=True)
def _plan(counts: Integers, most_first: Integers, by_person: Integers) -> tuple[Integers, Integers, Integers]:
    """Share people out among groups of lanes, so that few lanes idle however uneven their photo counts are.

    In a group each person has `span` lanes, each `slots` photos deep; spare places repeat a photo.
    Returns each group's (first slot, slots, span), each lane's person, and each slot's photo in each lane.
    """
    people, starts = 0, np.empty(len(counts), np.intp)
    for person in range(len(counts)):
        starts[person] = starts[person - 1] + counts[person - 1] if person else 0
        people += counts[person] > 0
    groups, lane_people = np.empty((people, 3), np.intp), np.empty((people, LANES), np.intp)
    members = np.empty((len(by_person), LANES), np.intp)
    group = placed = first = 0
    while placed < people:
        span, least = 1, np.inf
        for option in (1, 2, 4, 8, 16):
            photos = 0
            for rank in range(placed, min(placed + LANES // option, people)):
                photos += counts[most_first[rank]]
            # The recurrence costs a group about half as much as one more slot would.
            work = (-(-counts[most_first[placed]] // option) + 0.5) / photos
            if work < least:
                span, least = option, work
        slots = -(-counts[most_first[placed]] // span)
        for lane in range(LANES):
            person = lane_people[group, lane] = most_first[min(placed + lane // span, people - 1)]
            for slot in range(slots):
                nth = (slot * span + lane % span) % counts[person]
                members[first + slot, lane] = by_person[starts[person] + nth]
        groups[group, 0], groups[group, 1], groups[group, 2] = first, slots, span
        group, placed, first = group + 1, placed + LANES // span, first + slots
    return groups[:group], lane_people[:group], members[:first]


@njit(cache=True, nogil=True)
def _lay_out(
    values: np.ndarray, length: int, depth: int, groups: Integers, members: Integers, photos: np.ndarray
) -> None:
    """Write (group, patch, slot, value, lane). Unsigned indices spare Numba's test for negative ones."""
    at = 0
    for group in range(len(groups)):
        for n in range(length):
            for slot in range(groups[group, 0], groups[group, 0] + groups[group, 1]):
                for lane in range(LANES):
                    start = (members[slot, lane] * length + n) * depth
                    for d in range(depth):
                        photos[np.uintp(at + d * LANES + lane)] = values[np.uintp(start + d)]
                at += depth * LANES


@njit(cache=True, nogil=True)
def _lay_out_pairs(
    values: np.ndarray, length: int, depth: int, groups: Integers, members: Integers, photos: np.ndarray
) -> None:
    """The same order, with each patch as its squared norm and then two values to a word."""
    at, pairs = 0, (depth + 1) // 2
    for group in range(len(groups)):
        for n in range(length):
            for slot in range(groups[group, 0], groups[group, 0] + groups[group, 1]):
                for lane in range(LANES):
                    start = (members[slot, lane] * length + n) * depth
                    for pair in range(depth // 2):
                        low, high = values[np.uintp(start + 2 * pair)], values[np.uintp(start + 2 * pair + 1)]
                        photos[np.uintp(at + (1 + pair) * LANES + lane)] = (high << 16) | (low & 0xFFFF)
                    if depth % 2:
                        photos[at + pairs * LANES + lane] = values[start + depth - 1] & 0xFFFF
                write_norms(photos, at, pairs)
                at += (1 + pairs) * LANES
