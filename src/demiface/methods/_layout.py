"""A gallery of patch sequences, laid out so that a kernel reads it once, front to back, a photo to a lane."""

from __future__ import annotations

import functools

import numpy as np

from demiface.methods._kernels import LANES, Packing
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
        self._dtype, self._least_norm = sequences.dtype, (unit or 0) ** 2
        self.scale = scale_of(sequences, unit)
        values = as_integers(sequences, sequences.dtype)
        self._packing = _packing_of(self.depth, values.dtype == np.int8)
        counts = np.bincount(owners)
        self.people = len(counts)
        self._groups, self._lane_people, members = _plan(counts, owners)
        self._photos = aligned(members.size * self.length * self._packing.words, np.int32)
        if values.strides[2] != values.itemsize:
            values = np.ascontiguousarray(values)
        strides = (stride // values.itemsize for stride in values.strides[:2])
        kernel("layout.lay_out_for", self._packing, values.dtype.name)(
            values,
            *strides,
            self.length,
            self._least_norm,
            len(self._groups),
            self._groups,
            members,
            self._photos,
        )

    def _searched(self, name: str, probe: np.ndarray, *settings: object) -> Floats:
        """A kernel's result for each person, before scaling. A number with no photo is infinitely far."""
        if probe.shape[-2:] != (self.length, self.depth):
            raise ValueError(f"The probe is {probe.shape[-2:]}, but the gallery {self.length, self.depth}.")
        probes = self._packed(as_integers(probe.reshape(-1, self.length, self.depth), self._dtype))
        found = np.full((len(probes), self.people), np.inf, np.float32)
        gallery = self.length, self._photos, len(self._groups), self._groups, self._lane_people
        kernel(name, self._packing)(probes, len(probes), *gallery, found, self.people, *settings)
        return found.reshape(*probe.shape[:-2], self.people)

    def _packed(self, probes: Integers) -> Integers:
        """(probes, M + rows, words), since a tile may run past the last patch.

        Int16 values are stored times −2. With bytes, the norm also takes back the gallery's offset of 128.
        """
        per_word = self._packing.per_word
        words = np.zeros((len(probes), self.length + self._packing.rows, self._packing.words), np.int32)
        values = words.view(f"i{4 // per_word}")[:, : self.length, per_word : per_word + self.depth]
        wide = probes.astype(np.int32)
        norms = np.maximum(squared_norms(wide), self._least_norm)
        if per_word == 2:
            values[...], words[:, : self.length, 0] = -2 * wide, norms
        else:
            values[...], words[:, : self.length, 0] = probes, norms + 2 * 128 * np.einsum("...d->...", wide)
        return words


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
    spare: np.ndarray = np.empty(words + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // 4 :][:words]


@functools.cache
def _packing_of(depth: int, of_bytes: bool) -> Packing:
    wide = has_feature("avx512f")
    byte_products = has_feature("avx512vnni" if wide else "avxvnni")
    return Packing(depth, 4 if of_bytes and byte_products else 2, 8 if wide else 4, 512 if wide else 256)


def _plan(counts: Integers, owners: Integers) -> tuple[Integers, Integers, Integers]:
    """Each group's (first slot, slots, span), each lane's person, and each slot's photo in each lane."""
    people = np.count_nonzero(counts)
    groups, lane_people = np.zeros((people, 3), np.intp), np.empty((people, LANES), np.intp)
    members = np.empty((len(owners), LANES), np.intp)
    order = (-counts).argsort(kind="stable"), owners.argsort(kind="stable")
    kernel("layout.plan")(people, counts, counts.cumsum() - counts, *order, groups, lane_people, members)
    slots = groups[:, 1]
    used = np.count_nonzero(slots)
    return groups[:used], lane_people[:used], members[: slots.sum()]
