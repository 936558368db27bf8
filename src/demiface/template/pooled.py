"""Pooled templates: all the photos of a person reduced to one record, and a searchable table of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from demiface.methods.vectors import dot_products, quantised, shortened
from demiface.template import conditions
from demiface.template.conditions import Cover
from demiface.types import Floats, Integers

Records: TypeAlias = np.ndarray
"""One record for each person, in order of id. `_record_type` lists the fields."""

# Damping can leave almost nothing of a direction, as when everyone was enrolled from the same photo.
# This floor on its squared length keeps the rounding errors from being magnified.
_LEAST_SQUARED_LENGTH = 0.01


def _record_type(length: int, most_photos: int) -> np.dtype:
    return np.dtype(
        [
            ("id", "<i8"),
            ("photo_count", "<i4"),
            # The ordinal of the last day on which the person may be named. A gallery fills it in.
            ("last_day", "<i4"),
            # The ids of the photos that show most of the face, best first, padded with -1.
            ("clearest_photos", "<i8", (most_photos,)),
            # The weighted mean over the photos.
            ("conditions", "<f2", (conditions.COUNT,)),
            # For each part, the least share that a usable photo hides; then whether no photo is usable.
            ("best_conditions", "<f2", (conditions.UNUSABLE + 1,)),
            # The unit direction under each cover is its `values` times its step.
            ("steps", "<f4", (len(Cover),)),
            *((f"values{cover}", "i1", (length,)) for cover in Cover),
        ]
    )


def pool(
    photos: Integers, owners: Integers, directions: Floats, own_conditions: Floats, most_photos: int
) -> Records:
    """Give a record for each person. `photos` and `owners` are the ids of each photo and of its person.

    `directions` (photos, covers, length) have unit length. So has each pooled direction, however many photos
    made it, so that a person with more photos attracts no more impostors.
    """
    weights = conditions.weight_of(own_conditions)
    order = np.lexsort((photos, -weights, owners))
    ids, starts, counts = np.unique(owners[order], return_index=True, return_counts=True)
    records = np.zeros(len(ids), _record_type(directions.shape[2], most_photos))
    if not len(ids):
        return records
    records["id"], records["photo_count"] = ids, counts
    ranks = np.arange(most_photos)
    following = photos[order].take(starts[:, None] + ranks, mode="clip")
    records["clearest_photos"] = np.where(ranks < counts[:, None], following, -1)
    each, weights = own_conditions[order], weights[order, None]
    records["conditions"] = np.add.reduceat(each * weights, starts) / np.add.reduceat(weights, starts)
    hidden = np.maximum(each, each[:, conditions.UNUSABLE, None])[:, : conditions.UNUSABLE + 1]
    records["best_conditions"] = np.minimum.reduceat(hidden, starts)
    for cover in Cover:
        summed = np.add.reduceat(directions[order, cover] * weights, starts)
        records[f"values{cover}"], records["steps"][:, cover] = quantised(summed)
    return records


class PooledTemplates:
    """Everyone's record. A person's number is their place in `ids`, which is sorted.

    Each person keeps their row of the table, so that erasing one person moves nobody else's record.
    Threads may search one table together, but not while it is changed.
    """

    def __init__(self, pieces: Iterable[Records], expected: int = 0) -> None:
        """There must be at least one piece, which may be empty. Room is reserved for `expected` people."""
        self._columns: dict[str, np.ndarray] = {}
        self._used = 0
        self._free_rows: list[int] = []
        for records in pieces:
            if not self._columns:
                self._columns = {name: records[name][:0] for name in records.dtype.names or ()}
                self._columns |= {f"scales{cover}": np.zeros(0, np.float32) for cover in Cover}
                self._reserve(expected)
            self._store(records)
        self._rows = np.arange(self._used)
        self.ids: Integers = self._columns["id"][: self._used].copy()
        self._axes: Floats = np.zeros(0)
        self._shares: Floats = np.zeros(0)

    def __len__(self) -> int:
        return len(self.ids)

    def number_of(self, person_id: int) -> int | None:
        number = int(self.ids.searchsorted(person_id))
        return number if number < len(self) and self.ids[number] == person_id else None

    def photo_count(self) -> int:
        return int(self._columns["photo_count"][: self._used].sum())

    def last_days(self) -> Integers:
        return self._columns["last_day"][self._rows]

    def conditions(self, people: Integers) -> Floats:
        """Shape (people, COUNT): the weighted mean over each person's photos."""
        return self._columns["conditions"][self._rows[people]].astype(np.float32)

    def best_conditions(self, person: int) -> Floats:
        """For each part, the least share that a usable photo hides; then whether no photo is usable."""
        return self._columns["best_conditions"][self._rows[person]].astype(np.float32)

    def clearest_photos(self, person: int) -> list[int]:
        return [one for one in self._columns["clearest_photos"][self._rows[person]].tolist() if one >= 0]

    def first_directions(self, count: int) -> Floats:
        """Shape (people, covers, length): the directions of the first `count` people, without damping."""
        rows = self._rows[:count]
        values = np.stack([self._columns[f"values{cover}"][rows] for cover in Cover], 1)
        return values * self._columns["steps"][rows, :, None]

    def damp(self, axes: Floats, shares: Floats) -> None:
        """From now on, each direction loses a share of its component along a unit axis, and is rescaled.

        There is an axis and a share for each cover. Call this before the first search. The records stay as
        they are, so a new axis costs one pass over everyone.
        """
        if not (np.array_equal(axes, self._axes) and np.array_equal(shares, self._shares)):
            self._axes, self._shares = axes, shares
            self._rescale(slice(self._used))

    def directions(self, people: Integers, cover: int) -> Floats:
        """Shape (people, length), damped and of unit length."""
        rows = self._rows[people]
        values, scales = self._columns[f"values{cover}"][rows], self._columns[f"scales{cover}"][rows]
        return self._damped(values * scales[:, None], cover)

    def cosines(self, probe: Floats, cover: int) -> Floats:
        """Shape (people,): the product of `probe` with each damped direction, in one pass over everyone."""
        values, scales = (self._columns[f"{name}{cover}"][: self._used] for name in ("values", "scales"))
        # Damping is a symmetric linear map, so it may be applied to the probe instead.
        return dot_products(values, scales, self._damped(probe, cover)).take(self._rows)

    def replace(self, ids: Sequence[int], records: Records) -> None:
        """Overwrite the records of these people with zeros, and add the new `records` of those who remain."""
        numbers = [number for number in map(self.number_of, ids) if number is not None]
        for column in self._columns.values():
            column[self._rows[numbers]] = 0
        self._free_rows += self._rows[numbers].tolist()
        rows = self._store(records)
        self._rescale(rows)
        if numbers:
            self.ids, self._rows = np.delete(self.ids, numbers), np.delete(self._rows, numbers)
        if len(records):
            places = self.ids.searchsorted(records["id"])
            self.ids = np.insert(self.ids, places, records["id"])
            self._rows = np.insert(self._rows, places, rows)

    def _store(self, records: Records) -> Integers:
        """Write the records into free rows, and give those rows."""
        reused = [self._free_rows.pop() for _ in range(min(len(records), len(self._free_rows)))]
        end = self._used + len(records) - len(reused)
        self._reserve(end)
        rows = np.concatenate([np.array(reused, np.intp), np.arange(self._used, end)])
        for name in records.dtype.names or ():
            self._columns[name][rows if reused else slice(self._used, end)] = records[name]
        self._used = end
        return rows

    def _reserve(self, count: int) -> None:
        """Spare rows are never touched, and so take no memory."""
        for name, column in self._columns.items():
            if count > len(column):
                self._columns[name] = np.empty((2 * count, *column.shape[1:]), column.dtype)
                self._columns[name][: self._used] = column[: self._used]

    def _damped(self, directions: Floats, cover: int) -> Floats:
        return shortened(directions, self._axes[cover], self._shares[cover])

    def _rescale(self, rows: Integers | slice) -> None:
        """Compute the factors that give these rows' values unit length after damping."""
        for cover, (axis, share) in enumerate(zip(self._axes, self._shares, strict=True)):
            steps = self._columns["steps"][rows, cover]
            along = dot_products(self._columns[f"values{cover}"][rows], steps, axis)
            squared_lengths = np.maximum(1 - share * (2 - share) * along**2, _LEAST_SQUARED_LENGTH)
            self._columns[f"scales{cover}"][rows] = steps / np.sqrt(squared_lengths)
