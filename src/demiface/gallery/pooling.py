"""Reading the pooled templates of a gallery's people from its file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from demiface.gallery.store.records import Store
from demiface.pipeline import Recipe
from demiface.scoring.space import pooled
from demiface.template import conditions
from demiface.template.conditions import Cover
from demiface.template.pooled import Records

_PEOPLE_AT_ONCE = 1024
_PHOTOS_AT_ONCE = 2048


def of_everyone(store: Store, recipe: Recipe, version: int) -> Iterator[Records]:
    """Everyone's record, in pieces and in order of id. Call it within a transaction."""
    yield _no_records(recipe)
    people = np.unique(store.owners(version)[:, 1]).tolist()
    for start in range(0, len(people), _PEOPLE_AT_ONCE):
        yield from_templates(store, recipe, version, people[start : start + _PEOPLE_AT_ONCE])


def from_templates(store: Store, recipe: Recipe, version: int, people: Sequence[int]) -> Records:
    """The records of the people with these ids. A person who has no template gets no record."""
    owned = store.owners(version, people)
    _, owners, counts = np.unique(owned[:, 1], return_inverse=True, return_counts=True)
    # The templates are read in groups to limit the memory. One person's are all in the same group.
    groups = (counts.cumsum() // _PHOTOS_AT_ONCE)[owners]
    pieces = [_no_records(recipe)]
    for group in np.unique(groups):
        these = owned[groups == group]
        ((_, rows),) = store.vectors(version, these, len(these))
        pieces.append(pooled(recipe.reference, these[:, 0], these[:, 1], rows))
    records = np.concatenate(pieces)
    for person in store.expiring(records["id"].tolist()):
        if person.expires:
            records["last_day"][records["id"] == person.id] = date.fromisoformat(person.expires).toordinal()
    return records


def _no_records(recipe: Recipe) -> Records:
    nobody, width = (
        np.zeros(0, np.int64),
        len(Cover) * recipe.reference.embeddings.shape[1] + conditions.COUNT,
    )
    return pooled(recipe.reference, nobody, nobody, np.zeros((0, width), np.float32))
