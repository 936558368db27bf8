"""A gallery of patch sequences, stored so that a kernel reads it once, in order, with a photo in each lane.

A sequence has M patches of D values. The `_kernels` package explains lanes, groups, slots and tiles.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from demiface.methods._compiling import Kernel, aligned, has_feature
from demiface.methods._kernels import Packing
from demiface.methods.vectors import squared_norms
from demiface.types import Floats, Integers

# Twice a value must fit in 16 bits, and the squared distance between two patches in 31.
_LARGEST_VALUE, _LARGEST_NORM = 2**14 - 1, 2**29 - 1
REAL_SCALE = 16_000
"""Floating-point patches, whose norm is at most one, are multiplied by this and rounded to integers."""
_PHOTOS_AT_ONCE = 64


class LaneGallery:
    """Sequences (photos, M, D), prepared once for many searches. Threads may share one gallery.

    `owners` gives each photo's person, as a number from zero. Without it, each photo is a different person.
    Products are computed exactly, in integers. Int8 is the fastest; `as_integers` converts other types.

    `unit` is for int8 patches, and is the stored value that stands for a length of 1. A shorter patch is
    extended to that length, in a direction that is orthogonal to every patch it is compared with. A hidden
    patch, stored as zeros, then costs √2 against any other patch, just as an unrelated patch does.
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
        """The layout depends on the processor, so it is left out and made again after unpickling."""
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
        """Convert one probe (M, D) or several to (probes, M, D), with the dtype and scale of `values`."""
        if probe.shape[-2:] != (self.length, self.depth):
            raise ValueError(f"The probe is {probe.shape[-2:]}, but the gallery {self.length, self.depth}.")
        return as_integers(probe.reshape(-1, self.length, self.depth), self._dtype)

    def packed(self, probes: Integers) -> Integers:
        """Convert the result of `integers` to (probes, M + rows, words). A tile may read the extra rows."""
        from demiface.methods._kernels.layout import pack_for

        words = np.zeros((len(probes), self.length + self.packing.rows, self.packing.words), np.int32)
        pack_for(self.packing, self.values.dtype)(np.ascontiguousarray(probes), self._least_norm, words)
        return words

    def _laid_out(self, people: Integers) -> _Layout:
        """Lay out the photos of these people, who must each have at least one."""
        from demiface.methods._kernels.layout import assign_lanes, lay_out_for

        lanes, counts = self.packing.lanes, self._counts[people]
        most_first = people[(-counts).argsort(kind="stable")]
        groups, lane_people = np.zeros((len(people), 3), np.intp), np.empty((len(people), lanes), np.intp)
        members = np.empty((counts.sum(), lanes), np.intp)
        assign_lanes(most_first, self._counts, self._starts, self._by_person, groups, lane_people, members)
        used, slots = np.count_nonzero(groups[:, 1]), groups[:, 1].sum()
        photos = aligned(slots * lanes * self.length * self.packing.words, np.int32)
        lay_out = lay_out_for(self.packing, self.values.dtype)
        lay_out(self.values, self._least_norm, groups[:used], members, photos)
        return _Layout(photos, groups[:used].copy(), lane_people[:used].copy())

    def _searched(
        self, search: Kernel, packed: Integers, among: Integers | None, *settings: object
    ) -> Floats:
        """Run a kernel on everyone, or on the people `among`. The result (probes, people) is not yet scaled.

        It is infinite for people who were left out or have no photo.
        """
        layout = self._everyone if among is None else self._laid_out(among)
        found = np.full((len(packed), self.people), np.inf, np.float32)
        search(packed, *layout, found, *settings)
        return found


class _Layout(NamedTuple):
    """The arrays that `_kernels.layout` fills."""

    photos: Integers
    groups: Integers
    lane_people: Integers


def scale_of(sequences: np.ndarray, unit: int | None) -> int:
    """The number by which a distance between converted patches is divided, to undo `as_integers`."""
    if unit and sequences.dtype != np.int8:
        raise ValueError(f"A unit is for signed bytes, not {sequences.dtype}.")
    return REAL_SCALE if sequences.dtype.kind == "f" else unit or 1


def as_integers(sequences: np.ndarray, gallery: np.dtype) -> Integers:
    """Convert sequences (photos, M, D) for a gallery of this dtype, and refuse those that could overflow.

    Int8 stays as it is. Other integers become int16, and so do floats, after multiplying by REAL_SCALE.
    """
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


@functools.cache
def _packing_of(depth: int, of_bytes: bool) -> Packing:
    avx512 = has_feature("avx512bw")
    vnni = has_feature("avx512vnni" if avx512 else "avxvnni")
    per_word = 4 if of_bytes and vnni else 2
    # Two tiles and the operands must fit in the registers. AVX-512 has 32 of them, and VNNI needs no spare.
    rows = 5 if avx512 and vnni else 3
    return Packing(depth, per_word, rows, lanes=32 if avx512 else 16, vnni=vnni)
