"""A gallery of patch sequences, laid out so that a kernel reads it once, front to back, a photo to a lane."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from demiface.methods._kernels import Packing
from demiface.methods._native import has_feature, kernel
from demiface.types import Floats, Integers

# Twice a value must fit in 16 bits, and the squared distance between two patches in 31.
_LARGEST_VALUE, _LARGEST_NORM = 2**14 - 1, 2**29 - 1
REAL_SCALE = 16_000
"""Real patches, which are no longer than one, are rounded to this many steps."""
_PHOTOS_AT_ONCE = 64


class LaneGallery:
    """Sequences (photos, M, D), prepared once. It may be searched from several threads.

    `owners` numbers each photo's person from zero, in any order; without it each photo is a person.
    All products are exact, in integers: int8 is the quickest, and see `as_integers` for the rest.

    With `unit`, distances are in that unit, and a shorter patch is made up to that length along an axis that
    only its own side has. A patch faded to zero then costs √2 against any other, as an unrelated one does.
    """

    def __init__(
        self, sequences: np.ndarray, owners: Integers | None = None, unit: int | None = None
    ) -> None:
        photos, self.length, self.depth = sequences.shape
        owners = np.arange(photos) if owners is None else np.asarray(owners)
        if owners.shape != (photos,):
            raise ValueError(f"There are {photos} sequences but {owners.size} owners.")
        self._dtype, self._unit, self._least_norm = sequences.dtype, unit, (unit or 0) ** 2
        self.scale = scale_of(sequences, unit)
        self.values = as_integers(sequences, sequences.dtype)
        self._counts, self._by_person = np.bincount(owners), owners.argsort(kind="stable")
        self._starts, self.people = self._counts.cumsum() - self._counts, len(self._counts)
        self._prepare()

    def __getstate__(self) -> dict[str, Any]:
        """The layout suits this processor only, so it is made again wherever the gallery is unpickled."""
        return {name: value for name, value in vars(self).items() if name not in ("packing", "_everyone")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def _prepare(self) -> None:
        if self.values.strides[2] != self.values.itemsize:
            self.values = np.ascontiguousarray(self.values)
        self.packing = _packing_of(self.depth, self.values.dtype == np.int8)
        self._everyone = self._laid_out(np.flatnonzero(self._counts))

    def photos_of(self, person: int) -> Integers:
        return self._by_person[self._starts[person] :][: self._counts[person]]

    def integers(self, probe: np.ndarray) -> Integers:
        """A probe (M, D), or several, as (probes, M, D) in the scale of `values`."""
        if probe.shape[-2:] != (self.length, self.depth):
            raise ValueError(f"The probe is {probe.shape[-2:]}, but the gallery {self.length, self.depth}.")
        return as_integers(probe.reshape(-1, self.length, self.depth), self._dtype)

    def packed(self, probes: Integers) -> Integers:
        """`integers` as (probes, M + rows, words), since a tile may run past the last patch."""
        words = np.zeros((len(probes), self.length + self.packing.rows, self.packing.words), np.int32)
        pack = kernel("layout.pack_for", self.packing, self.values.dtype.name)
        pack(np.ascontiguousarray(probes), len(probes), self.length, self._least_norm, words)
        return words

    def _laid_out(self, people: Integers) -> _Layout:
        """These people's photos. Each must own one."""
        lanes, counts = self.packing.lanes, self._counts[people]
        most_first = people[(-counts).argsort(kind="stable")]
        groups, lane_people = np.zeros((len(people), 3), np.intp), np.empty((len(people), lanes), np.intp)
        members = np.empty((counts.sum(), lanes), np.intp)
        everyone = self._counts, self._starts, self._by_person
        kernel("layout.plan")(len(people), lanes, most_first, *everyone, groups, lane_people, members)
        used, slots = int(np.count_nonzero(groups[:, 1])), groups[:, 1].sum()
        photos = aligned(slots * lanes * self.length * self.packing.words, np.int32)
        strides = (stride // self.values.itemsize for stride in self.values.strides[:2])
        lay_out = kernel("layout.lay_out_for", self.packing, self.values.dtype.name)
        lay_out(self.values, *strides, self.length, self._least_norm, used, groups, members, photos)
        return _Layout(photos, used, groups[:used].copy(), lane_people[:used].copy())

    def _searched(
        self, search: Callable[..., None], packed: Integers, among: Integers | None, *settings: object
    ) -> Floats:
        """A kernel's result (probes, people), unscaled. It is infinite for whoever is not `among` those
        asked for, and for a number that owns no photo."""
        layout = self._everyone if among is None else self._laid_out(among)
        found = np.full((len(packed), self.people), np.inf, np.float32)
        search(packed, len(packed), self.length, *layout, found, self.people, *settings)
        return found


class _Layout(NamedTuple):
    """See `_kernels.layout`."""

    photos: Integers
    group_count: int
    groups: Integers
    lane_people: Integers


def scale_of(sequences: np.ndarray, unit: int | None) -> int:
    """What a distance between `as_integers` is divided by."""
    if unit and sequences.dtype != np.int8:
        raise ValueError(f"A unit is for signed bytes, not {sequences.dtype}.")
    return REAL_SCALE if sequences.dtype.kind == "f" else unit or 1


def as_integers(sequences: np.ndarray, gallery: np.dtype) -> Integers:
    """Sequences (photos, M, D) for a gallery of this dtype: int8 as it is, other integers as int16, and real
    values as int16 times REAL_SCALE. Patches whose products could overflow are refused."""
    if (sequences.dtype.kind == "f", sequences.dtype == np.int8) != (gallery.kind == "f", gallery == np.int8):
        raise ValueError(f"A gallery of {gallery} takes no probe of {sequences.dtype}.")
    depth, real = sequences.shape[2], gallery.kind == "f"
    if gallery == np.int8 and depth * 128**2 <= _LARGEST_NORM:
        return sequences
    values = sequences if sequences.dtype == np.int16 else np.empty(sequences.shape, np.int16)
    for first in range(0, len(sequences), _PHOTOS_AT_ONCE):
        some = sequences[first : first + _PHOTOS_AT_ONCE]
        some = np.rint(some * np.float32(REAL_SCALE)) if real else some
        largest = max(float(some.max()), -float(some.min()))
        short = (
            depth * largest**2 <= _LARGEST_NORM
            or squared_norms(some, np.float32).max() < _LARGEST_NORM / 1.01
        )
        if not (largest <= _LARGEST_VALUE and short):
            raise ValueError("A patch of the gallery or the probe is too long to multiply in 32 bits.")
        if values is not sequences:
            values[first : first + _PHOTOS_AT_ONCE] = some
    return values


def squared_norms(patches: np.ndarray, dtype: type = np.int32) -> np.ndarray:
    return np.einsum("...d,...d->...", patches, patches, dtype=dtype, casting="unsafe")


def aligned(words: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare: np.ndarray = np.empty(words + 16, dtype)
    return spare[-spare.ctypes.data % 64 // 4 :][:words]


@functools.cache
def _packing_of(depth: int, of_bytes: bool) -> Packing:
    wide = has_feature("avx512bw")
    vnni = has_feature("avx512vnni" if wide else "avxvnni")
    return Packing(depth, per_word=4 if of_bytes and vnni else 2, rows=5, lanes=32 if wide else 16, vnni=vnni)
