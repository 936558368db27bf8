"""The people who may be enrolled twice."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from demiface.executors import workers
from demiface.gallery.enrol import pairs
from demiface.gallery.store.records import Stale, State, Store
from demiface.pipeline import Recipe
from demiface.results import Duplicate


def duplicates_in(store: Store, recipe: Recipe, state: State, false_match: float) -> list[Duplicate]:
    """Those who have expired count too: enrolling again under a new name is one way to come back."""
    reference = recipe.reference  # before the file is locked, since the first time is slow
    with store.database.reading():
        owned = store.owners(state.version.id)
        ids, owners = np.unique(owned[:, 1], return_inverse=True)
        if len(ids) < 2:
            return []
        pieces = store.vectors(state.version.id, owned, pairs.BLOCK)
        photos = ((owners[start : start + len(rows)], rows) for start, rows in pieces)
        directions = pairs.directions_of(reference, len(ids), photos)
    found = []
    for later, earlier, score in pairs.likely_pairs(directions, reference, false_match, workers.each):
        with suppress(Stale):  # erased meanwhile
            one, other = (store.person(int(ids[number]), state.identity) for number in (later, earlier))
            found.append(Duplicate(one.name, other.name, score, one.label, other.label, one.id, other.id))
    return found
