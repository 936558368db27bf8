"""A gallery's templates in memory, ready to be searched, and kept in step with the file."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from datetime import date

import numpy as np

from demiface import results
from demiface.gallery.store.records import Stale, State, Store
from demiface.gallery.store.rows import PersonRow
from demiface.pipeline import Recipe
from demiface.results import Support
from demiface.scoring.searcher import COHORT_PHOTOS, Searcher, Verdict
from demiface.scoring.site import Calibration
from demiface.types import Candidate, Floats, Integers, Template

_NEVER = date.max.toordinal()


class Index:
    """People and photos, numbered from zero as the searcher has them. Raises Stale for one erased since."""

    def __init__(self, store: Store, recipe: Recipe) -> None:
        self.store, self.recipe = store, recipe
        self.people: Integers = np.empty(0, np.int64)
        self._searcher: Searcher | None = None
        self._last_days: Integers = np.empty(0, np.int32)
        reference = recipe.reference  # before the file is locked, since the first time is slow
        with store.database.reading():
            self.state = store.state()
            if self.state.version.fingerprint != recipe.template_fingerprint:
                raise Stale
            calibration = Calibration.from_json(self.state.version.calibration, recipe.scoring_fingerprint)
            owned = store.owners(self.state.version.id)
            self.photos, owners = self._numbered(owned)
            self._note_expiry(store.expiring())
            for start, rows in store.vectors(self.state.version.id, owned, COHORT_PHOTOS):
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
        """Take in new details and, once the cohort is complete, new photos, if nothing else has changed."""
        if self._searcher is None:
            return False
        with self.store.database.reading():
            state = self.store.state()
            if (changed := self.store.changed_people(self.state, state)) is None:
                return False
            owned = self.store.owners(state.version.id, after=int(self.photos[-1]))
            if len(owned) != state.photos - self.state.photos or (
                len(owned) and not self._searcher.is_settled
            ):
                return False
            pieces = list(self.store.vectors(state.version.id, owned, COHORT_PHOTOS))
            people = [self.store.person(person, state.identity) for person in changed]
        photos, owners = self._numbered(owned)
        self.photos = np.concatenate([self.photos, photos])
        for start, rows in pieces:
            self._searcher.add(owners[start : start + len(rows)], rows)
        self._note_expiry(people)
        self.state = state
        return True

    def number(self, person_id: int) -> int | None:
        return next(iter(np.flatnonzero(self.people == person_id).tolist()), None)

    def person(self, number: int) -> PersonRow:
        """Read from the file each time, so that an erasure or a new name counts at once."""
        return self.store.person(int(self.people[number]), self.state.identity)

    def expired(self) -> list[int]:
        """The numbers of those whose last day has passed, whom a search must leave out."""
        return np.flatnonzero(self._last_days < results.today().toordinal()).tolist()

    def candidate(self, number: int, score: float) -> Candidate:
        person = self.person(number)
        if has_expired(person):  # since the search began
            raise Stale
        return Candidate(person.name, score, person.label)

    def candidates(self, scores: Floats, top: int) -> tuple[Candidate, ...]:
        best = np.argpartition(scores, -top)[-top:] if 0 < top < len(scores) else np.arange(len(scores))[:top]
        best = best[np.lexsort((best, -scores[best]))]
        with self.store.database.reading():
            return tuple(
                self.candidate(number, score)
                for number, score in zip(best.tolist(), scores[best].tolist(), strict=True)
                if np.isfinite(score)
            )

    def closest_photo(self, template: Template, number: int) -> int:
        """The id of this person's photo that is most like the face."""
        return int(self.photos[self.searcher.closest_photo(template, number)])

    def support(self, frames: Sequence[Template], verdict: Verdict) -> Support:
        """Why the best person got their score, shown on the last frame."""
        photo, embedder = self.closest_photo(frames[-1], verdict.best), self.recipe.embedder
        explain, person = verdict.explain, self.person(verdict.best)
        return Support(
            person.name,
            verdict.score,
            lambda: explain(embedder),
            self.store.crop(photo).pixels,
            self.store.source(photo),
            person.label,
        )

    def _note_expiry(self, people: Sequence[PersonRow]) -> None:
        days = {person.id: _last_day(person) for person in people}
        last_days = np.pad(
            self._last_days, (0, len(self.people) - len(self._last_days)), constant_values=_NEVER
        )
        numbers = np.flatnonzero(np.isin(self.people, list(days)))
        last_days[numbers] = [days[person] for person in self.people[numbers].tolist()]
        self._last_days = last_days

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


def has_expired(person: PersonRow) -> bool:
    return _last_day(person) < results.today().toordinal()


def _last_day(person: PersonRow) -> int:
    return date.fromisoformat(person.expires).toordinal() if person.expires else _NEVER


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
