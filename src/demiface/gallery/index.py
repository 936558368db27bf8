"""A gallery's templates in memory, ready to be searched, and kept in step with the file."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np

from demiface.decision.calibration import Calibration
from demiface.recipes import Recipe, Roster
from demiface.results import Support
from demiface.store.records import Edition, Rows, State, Store
from demiface.types import Candidate, Floats, Template

# Below this many photos, loading a gallery again costs less than describing one face.
LARGE_GALLERY = 256


def roster_of(store: Store, recipe: Recipe, edition: Edition, rows: Rows) -> Roster:
    calibration = Calibration.from_json(edition.calibration) if edition.calibration else None
    photos, owners = rows.photos, np.cumsum(rows.firsts) - 1  # the roster must not keep `rows` alive
    return recipe.roster(
        rows.vectors, owners, lambda these: store.cells(edition.id, photos[list(these)].tolist()), calibration
    )


def roster_of_one(recipe: Recipe, template: Template) -> Roster:
    return recipe.roster(
        template.vector[None].copy(), np.zeros(1, np.intp), lambda rows: [template.cells] * len(rows)
    )


class Index:
    """The people of one moment, numbered from zero. Its methods raise Stale for one erased since."""

    def __init__(self, store: Store, recipe: Recipe, edition: Edition, after: int = 0) -> None:
        self.store, self.recipe = store, recipe
        with store.database.reading():
            self.state = store.state()
            rows = store.rows(edition.id, after=after)
        self.photos = len(rows.photos)
        self.last_photo = int(rows.photos.max(initial=0))
        self.people = rows.people[rows.firsts]
        self._roster = roster_of(store, recipe, self.state.edition, rows) if self.photos else None
        self._names: dict[int, str] = {}

    @property
    def roster(self) -> Roster:
        assert self._roster is not None, "an empty gallery has no roster"
        return self._roster

    def number(self, person_id: int) -> int | None:
        number = int(np.searchsorted(self.people, person_id))
        return number if number < len(self.people) and self.people[number] == person_id else None

    def name(self, number: int) -> str:
        if number not in self._names:
            self._names[number] = self.store.name(int(self.people[number]))
        return self._names[number]

    def candidates(self, scores: Floats, top: int) -> tuple[Candidate, ...]:
        best = np.argpartition(scores, -top)[-top:] if 0 < top < len(scores) else np.arange(len(scores))[:top]
        best = best[np.lexsort((best, -scores[best]))]
        return tuple(
            Candidate(self.name(number), score)
            for number, score in zip(best.tolist(), scores[best].tolist(), strict=True)
            if np.isfinite(score)
        )

    def likest_photo(self, template: Template, number: int) -> int:
        rows = self.store.rows(self.state.edition.id, person=int(self.people[number]))
        return int(rows.photos[np.argmax(self.recipe.likeness(template, rows.vectors))])

    def support(self, frames: Sequence[Template], number: int, score: float) -> Support:
        """Why this person got this score, shown on the last frame."""
        photo = self.likest_photo(frames[-1], number)
        evidence = self.roster.explain(frames, number, len(frames) - 1)
        return Support(
            self.name(number), score, evidence, self.store.crop(photo).pixels, self.store.source(photo)
        )


class IndexCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._index: Index | None = None

    def current(self, store: Store, recipe: Recipe, state: State) -> Index:
        with self._lock:
            if self._index is None or self._index.state != state or self._index.store is not store:
                self._index = None  # two at once would double the memory
                self._index = Index(store, recipe, state.edition)
            return self._index

    def in_parts(self, store: Store, recipe: Recipe, state: State) -> list[Index]:
        """Every photo, without loading a large gallery again for each one that is enrolled.

        The photos added since it was last loaded make a small index of their own. It is allowed to grow
        to about the square root of the whole, which makes the total work least.
        """
        held = self._index
        if (
            held
            and held.photos >= LARGE_GALLERY
            and held.store is store
            and held.state.edition == state.edition
        ):
            recent = Index(store, recipe, state.edition, after=held.last_photo)
            if recent.photos**2 <= 4 * held.photos:
                return [held, recent]
        del held
        return [self.current(store, recipe, state)]

    def forget(self) -> None:
        with self._lock:
            self._index = None
