"""A gallery's templates in memory, ready to be searched, and kept in step with the file."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np

from demiface.gallery.store.records import Stale, State, Store
from demiface.pipeline import Recipe
from demiface.results import Support
from demiface.scoring.calibration import Calibration
from demiface.scoring.searcher import COHORT_PHOTOS, Searcher, Verdict
from demiface.types import Candidate, Floats, Integers, Template


class Index:
    """People and photos, numbered from zero as the searcher has them. Raises Stale for one erased since."""

    def __init__(self, store: Store, recipe: Recipe) -> None:
        self.store, self.recipe = store, recipe
        self.people: Integers = np.empty(0, np.int64)
        self._searcher: Searcher | None = None
        self._names: dict[int, str] = {}
        reference = recipe.reference  # before the file is locked, since the first time is slow
        with store.database.reading():
            self.state = store.state()
            if self.state.version.fingerprint != recipe.template_fingerprint:
                raise Stale
            calibration = Calibration.from_json(self.state.version.calibration, recipe.scoring_fingerprint)
            self.photos, owners = self._numbered(store.owners())
            for start, rows in store.vectors(self.state.version.id, self.photos, COHORT_PHOTOS):
                these = owners[start : start + len(rows)]
                if self._searcher is None:
                    self._searcher = Searcher(reference, these, rows, self._patches, calibration)
                else:
                    self._searcher.add(these, rows)

    @property
    def searcher(self) -> Searcher:
        assert self._searcher is not None, "an empty gallery has no searcher"
        return self._searcher

    def caught_up(self) -> bool:
        """Take in the photos enrolled since, if that is all that has changed and the cohort is complete."""
        if self._searcher is None or not self._searcher.is_settled:
            return False
        with self.store.database.reading():
            state, last = self.store.state(), int(self.photos[-1])
            if not self.store.has_only_grown(self.state, state):
                return False
            photos, owners = self._numbered(self.store.owners(after=last))
            pieces = list(self.store.vectors(state.version.id, photos, COHORT_PHOTOS))
        self.photos = np.concatenate([self.photos, photos])
        for start, rows in pieces:
            self._searcher.add(owners[start : start + len(rows)], rows)
        self.state = state
        return True

    def number(self, person_id: int) -> int | None:
        return next(iter(np.flatnonzero(self.people == person_id).tolist()), None)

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

    def closest_photo(self, template: Template, number: int) -> int:
        """The id of this person's photo that is most like the face."""
        return int(self.photos[self.searcher.closest_photo(template, number)])

    def support(self, frames: Sequence[Template], verdict: Verdict) -> Support:
        """Why the best person got their score, shown on the last frame."""
        photo, embedder = self.closest_photo(frames[-1], verdict.best), self.recipe.embedder
        explain = verdict.explain
        return Support(
            self.name(verdict.best),
            verdict.score,
            lambda: explain(embedder),
            self.store.crop(photo).pixels,
            self.store.source(photo),
        )

    def _numbered(self, owned: Integers) -> tuple[Integers, Integers]:
        """From rows of (photo id, person id) to the photos' ids and their people's numbers, new ones last."""
        photos, persons = owned.T
        known = np.flatnonzero(np.isin(self.people, persons))
        ids, first, inverse = np.unique(
            np.r_[self.people[known], persons], return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        numbers = np.empty(len(ids), np.int64)
        numbers[order] = np.r_[known, len(self.people) + np.arange(len(ids) - len(known))]
        self.people = np.r_[self.people, ids[order][len(known) :]]
        return photos.copy(), numbers[inverse[len(known) :]]

    def _patches(self, photos: list[int]) -> list[bytes]:
        return self.store.patches(self.state.version.id, self.photos[photos].tolist())


class IndexCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._index: Index | None = None

    def current(self, store: Store, recipe: Recipe, state: State) -> Index:
        with self._lock:
            # Dropped first: one that fails halfway must not be kept, and two at once would double the memory.
            held, self._index = self._index, None
            if not (held and held.store is store and (held.state == state or held.caught_up())):
                del held
                held = Index(store, recipe)
            self._index = held
            return held

    def forget(self) -> None:
        with self._lock:
            self._index = None
