"""The search index: a gallery's pooled templates in memory, kept up to date with its file."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from demiface import results
from demiface.errors import GalleryError
from demiface.gallery.pooling import Pooling
from demiface.gallery.store import pooled_blocks
from demiface.gallery.store.records import Stale, State, Store
from demiface.gallery.store.rows import Damaged, PersonRow
from demiface.pipeline import Recipe
from demiface.results import Support
from demiface.scoring.searcher import Searcher, Verdict
from demiface.scoring.site import Calibration
from demiface.template.pooled import PooledTemplates
from demiface.types import Candidate, Floats, Template


class Index:
    """The people who have a template, numbered from zero in order of id, and a searcher for them.

    An update changes the numbers, so hold `lock` from getting a number until its last use. The methods raise
    Stale for a person or a photo that has been erased from the file since the last update.
    """

    def __init__(self, store: Store, recipe: Recipe) -> None:
        self.store, self.recipe, self.lock = store, recipe, threading.Lock()
        self._pooling = Pooling(store, recipe)
        self._pooling.write_blocks()
        with store.database.reading() as connection:
            self.state = store.state()
            version = self.state.version
            if version.id != self._pooling.version or version.fingerprint != recipe.template_fingerprint:
                raise Stale
            self.people = PooledTemplates(self._pooling.of_everyone(connection), self.state.people)
            lost = len(store.photos_without_template(version.id))
        self._require_all_photos(lost)
        calibration = Calibration.from_json(version.calibration, recipe.scoring_fingerprint)
        self.searcher = Searcher(
            recipe.reference, self.people, partial(store.patches, version.id), calibration
        )
        self._expired: tuple[date, list[int]] | None = None

    def update(self) -> bool:
        """Read again the people who have changed or gone. Gives False if a new Index is needed instead."""
        with self.store.database.reading():
            state = self.store.state()
            if (changed := self.store.changed_people(self.state, state)) is None:
                return False
            records = self._pooling.from_templates(changed)
            lost = len(self.store.photos_without_template(state.version.id))
        if state.photos > self.state.photos:  # an enrolment stores blocks, but an erasure must stay quick
            self._pooling.write_blocks(pooled_blocks.affected_by(changed))
        with self.lock:
            # If this is interrupted, `person` raises Stale for any thread that still holds the index.
            self.state = replace(state, identity=~state.identity)
            self.people.replace(changed, records)
            self.searcher.centre()
            self.state, self._expired = state, None
        self._require_all_photos(lost)
        return True

    def person(self, number: int) -> PersonRow:
        """It is read from the file each time, so that an erasure or a new name counts at once."""
        return self.store.person(int(self.people.ids[number]), self.state.identity)

    def expired(self) -> list[int]:
        """The numbers of the people whose last day has passed. A search must leave them out."""
        today = results.today()
        if self._expired is None or self._expired[0] != today:
            self._expired = today, np.flatnonzero(self.people.last_days() < today.toordinal()).tolist()
        return self._expired[1]

    def candidates(self, numbers: list[int], scores: Floats) -> list[Candidate]:
        """The people with these numbers. `scores` has a value for everyone in the index."""
        people = self.store.people(self.people.ids[numbers].tolist(), self.state.identity)
        if any(map(has_expired, people)):  # since the search began
            raise Stale
        pairs = zip(people, scores[numbers].tolist(), strict=True)
        return [Candidate(person.name, score, person.label) for person, score in pairs]

    def closest_photo(self, template: Template, number: int) -> int:
        """The id of this person's photo that is most like the template."""
        with self.store.database.reading():
            owned = self.store.owners(self.state.version.id, [self.person(number).id])
            if not len(owned):
                raise Stale
            ((_, rows),) = self.store.vectors(self.state.version.id, owned, len(owned))
        return int(owned[self.searcher.closest_photo(template, rows), 0])

    def support(self, frames: Sequence[Template], verdict: Verdict) -> Support:
        """The evidence for the best person's score, with their photo that is most like the last frame."""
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

    def _require_all_photos(self, without_template: int) -> None:
        """Photos are found through SQLite's indexes, which have no checksums, so the total is checked."""
        if self.people.photo_count() + without_template != self.state.photos:
            raise Damaged("The list of photos is damaged.")


def has_expired(person: PersonRow) -> bool:
    return person.expires is not None and date.fromisoformat(person.expires) < results.today()


class IndexCache:
    """Keeps one Index between searches."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._index: Index | None = None

    def current(self, store: Store, recipe: Recipe, state: State) -> Index:
        with self._lock:
            # The index is taken out first, so that it is not kept if its update fails halfway.
            index, self._index = self._index, None
            if not (index and index.store is store and (index.state == state or index.update())):
                del index  # two at once would double the memory
                index = Index(store, recipe)
            self._index = index
            return index

    def drop_erased(self) -> None:
        """Take what has been erased from the file out of memory now, and not at the next search."""
        with self._lock, suppress(GalleryError, Stale):
            index, self._index = self._index, None
            if index and index.update():
                self._index = index

    def forget(self) -> None:
        with self._lock:
            self._index = None
