"""An enrolment that writes nothing. What it would store is kept in memory, to compare later photos with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from demiface.gallery.enrol import review
from demiface.gallery.enrol.batch import Batch, Item
from demiface.gallery.enrol.namesakes import PackedFace, searcher_of
from demiface.gallery.enrol.review import FIRST_MADE_UP_ID, Lookalike, Reviewed
from demiface.gallery.index import Index
from demiface.gallery.store import names, people
from demiface.gallery.store.photos import StoredPhoto
from demiface.gallery.store.records import State, Store
from demiface.gallery.store.rows import PersonRow
from demiface.io.staff_lists import Entry
from demiface.pipeline import Recipe
from demiface.results import Enrolment
from demiface.types import Template


@dataclass
class DryRun(Batch):
    """`_people` and `_photos` are by the name's key, and `_faces` by the photo's id."""

    _people: dict[str, PersonRow] = field(default_factory=dict)
    _photos: dict[str, list[StoredPhoto]] = field(default_factory=lambda: defaultdict(list))
    _faces: dict[int, PackedFace] = field(default_factory=dict)

    def enrol(self, entries: Iterable[Entry]) -> Iterator[Enrolment]:
        for line in super().enrol(entries):
            warnings = tuple(replace(warning, photo=_shown(warning.photo)) for warning in line.warnings)
            yield replace(line, person_id=_shown(line.person_id), id=_shown(line.id), warnings=warnings)

    def _store(
        self, store: Store, recipe: Recipe, state: State, items: list[Item], templates: list[Template]
    ) -> None:
        (item,), (template,) = items, templates
        photo, face, key = item.analysis, template.face, names.key(item.name)
        item.person, box = self._with_details(store, item), photo.faces[0].box
        held = self._photos_of(store, item.name)
        item.stored = next((one for one in held if one.digest == photo.digest and one.shows(box)), None)
        if item.stored is None:
            item.added, item.stored = (
                True,
                StoredPhoto(
                    id=FIRST_MADE_UP_ID + len(self._faces),
                    person=item.person.id,
                    source=photo.name,
                    digest=photo.digest,
                    added=datetime.now(UTC),
                    box=box,
                    occlusion=face.map.occlusion,
                    quality=face.quality,
                    reviewed=False,
                ),
            )
            self._photos[key].append(item.stored)
            self._faces[item.stored.id] = PackedFace.new(template)

    def _photos_of(self, store: Store, name: str) -> list[StoredPhoto]:
        """A photo with another of its faces takes the earlier one's place."""
        held = [*super()._photos_of(store, name), *self._photos.get(names.key(name), ())]
        return list({photo.digest: photo for photo in held}.values())

    def _faces_of(self, store: Store, state: State, held: list[StoredPhoto]) -> list[PackedFace]:
        stored = iter(super()._faces_of(store, state, [one for one in held if one.id not in self._faces]))
        return [self._faces.get(photo.id) or next(stored) for photo in held]

    def _lookalikes(self, index: Index) -> Callable[[Reviewed], Lookalike | None]:
        """Among the enrolled people, and among those of this run."""
        keys, own = list(self._photos), list(self._photos.values())
        faces = [[self._faces[photo.id] for photo in each] for each in own]
        searcher = searcher_of(index.recipe, faces) if faces else None

        def in_this_run(new: Reviewed) -> Lookalike | None:
            key = names.key(new.name)
            without = [keys.index(key)] if key in self._photos else []
            if searcher is None or len(without) == len(keys):
                return None
            if not (found := review.search(searcher, new.template, without)):
                return None
            rows = np.array([face.row for face in faces[found.best]])
            closest = own[found.best][searcher.closest_photo(new.template, rows)]
            return Lookalike(self._people[keys[found.best]].name, closest.id, closest.source, found.score)

        def closest(new: Reviewed) -> Lookalike | None:
            found = filter(None, [review.lookalike_in(index, new), in_this_run(new)])
            return max(found, key=lambda other: other.score, default=None)

        return closest

    def _with_details(self, store: Store, item: Item) -> PersonRow:
        key, new = names.key(item.name), PersonRow(FIRST_MADE_UP_ID + len(self._people), 0, item.name)
        person = self._people.get(key) or store.named(item.name) or new
        self._people[key] = person._replace(**people.stored_details(item.entry.details))  # type: ignore[arg-type]
        return self._people[key]

    def _mark_reviewed(self, store: Store, reviewed: list[int]) -> None:
        pass


def _shown(number: int | None) -> int | None:
    return number if number is not None and number < FIRST_MADE_UP_ID else None
