"""The enrolled templates in memory: each photo, and each person's photos pooled into one direction."""

from __future__ import annotations

import numpy as np

from demiface.methods.vectors import dot_products, quantised
from demiface.template import conditions
from demiface.template.conditions import Cover
from demiface.types import Floats, Integers


class _Table:
    """Columns that grow at the end. Spare room is untouched, and so takes no memory."""

    def __init__(self, **columns: tuple[type, tuple[int, ...]]) -> None:
        self._columns: dict[str, np.ndarray] = {
            name: np.empty((0, *shape), kind) for name, (kind, shape) in columns.items()
        }
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name][: self._length]

    def grow_to(self, length: int) -> None:
        for name, column in self._columns.items():
            if length > len(column):
                self._columns[name] = np.empty((2 * length, *column.shape[1:]), column.dtype)
                self._columns[name][: self._length] = column[: self._length]
        self._length = max(length, self._length)


class PooledTemplates:
    """A person's direction has unit length however many photos made it, so more draw no more impostors.

    People and photos are numbered from zero, in the order in which they were added.
    """

    def __init__(self, length: int) -> None:
        parts = {"values": (np.int8, (length,)), "steps": (np.float32, ())}
        vectors = {f"{part}{cover}": kind for cover in Cover for part, kind in parts.items()}
        columns = {"conditions": (np.float16, (conditions.COUNT,)), **vectors}
        self._photos = _Table(earlier=(np.int32, ()), **columns)
        self._people = _Table(latest=(np.int32, ()), best=(np.float32, (conditions.UNUSABLE + 1,)), **columns)

    def __len__(self) -> int:
        return len(self._people)

    def conditions(self, people: Integers) -> Floats:
        """Shape (people, COUNT): the weighted mean over each person's photos."""
        return self._people["conditions"][people].astype(np.float32)

    @property
    def best_conditions(self) -> Floats:
        """(people, 5): for each part, the least that any usable photo hides; then whether none is usable."""
        return self._people["best"]

    def add(self, owners: Integers, directions: Floats, own_conditions: Floats) -> None:
        """Photos as unit `directions` (photos, covers, length), with their conditions."""
        first, known = len(self._photos), len(self._people)
        self._photos.grow_to(first + len(owners))
        self._people.grow_to(int(owners.max()) + 1)
        self._people["latest"][known:] = -1
        self._photos["conditions"][first:] = own_conditions
        for cover in Cover:
            values, steps = quantised(directions[:, cover])
            self._photos[f"values{cover}"][first:], self._photos[f"steps{cover}"][first:] = values, steps
        earlier, latest = self._photos["earlier"], self._people["latest"]
        for photo, person in enumerate(owners.tolist(), first):
            earlier[photo], latest[person] = latest[person], photo
        self._pool(np.unique(owners))

    def photos_of(self, person: int) -> list[int]:
        photos, earlier = [int(self._people["latest"][person])], self._photos["earlier"]
        while earlier[photos[-1]] >= 0:
            photos.append(int(earlier[photos[-1]]))
        return photos[::-1]

    def clearest_photos(self, person: int, count: int) -> list[int]:
        photos = self.photos_of(person)
        weights = conditions.weight_of(self._photos["conditions"][photos].astype(np.float32))
        return [photos[at] for at in np.argsort(-weights, kind="stable")[:count]]

    def photo_directions(self, photos: list[int], cover: int) -> Floats:
        return _directions(self._photos, photos, cover)

    def directions(self, people: Integers | list[int], cover: int) -> Floats:
        return _directions(self._people, people, cover)

    def cosines(self, probe: Floats, cover: int) -> Floats:
        """(people,): one pass over everyone."""
        return dot_products(self._people[f"values{cover}"], self._people[f"steps{cover}"], probe)

    def _pool(self, people: Integers) -> None:
        own = [self.photos_of(person) for person in people.tolist()]
        photos, starts = np.concatenate(own).tolist(), np.cumsum([0, *map(len, own[:-1])])
        each = self._photos["conditions"][photos].astype(np.float32)
        weights = conditions.weight_of(each)[:, None]
        total = np.add.reduceat(weights, starts)
        self._people["conditions"][people] = np.add.reduceat(each * weights, starts) / total
        shown = np.maximum(each, each[:, conditions.UNUSABLE, None])[:, : conditions.UNUSABLE + 1]
        self._people["best"][people] = np.minimum.reduceat(shown, starts)
        for cover in Cover:
            values, steps = quantised(np.add.reduceat(self.photo_directions(photos, cover) * weights, starts))
            self._people[f"values{cover}"][people], self._people[f"steps{cover}"][people] = values, steps


def _directions(table: _Table, rows: Integers | list[int], cover: int) -> Floats:
    return table[f"values{cover}"][rows] * table[f"steps{cover}"][rows, None]
