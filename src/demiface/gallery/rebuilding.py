"""Making every template anew from the stored crops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

from demiface import workers
from demiface.recipes import Recipe
from demiface.store import editions
from demiface.store.records import Stale, Store
from demiface.types import Crop

Progress: TypeAlias = Callable[[list[int]], Iterable[int]]
"""Wraps a list of photo ids, and so sees how far the work has come."""

_PHOTOS_A_COMMIT = 32


def rebuild(store: Store, recipe: Recipe, progress: Progress = iter) -> None:
    """Others may search and enrol meanwhile. If it is interrupted, the next call goes on from there."""
    while True:
        with suppress(Stale):
            edition = editions.begin(store, recipe.name, recipe.fingerprint)
            while not editions.switch(store, edition):
                _fill(store, recipe, edition, progress(editions.lacking(store, edition)))
            break
    editions.purge(store)


def _fill(store: Store, recipe: Recipe, edition: int, photos: Iterable[int]) -> None:
    photos = iter(photos)
    with workers.one_for_each_core() as pool:
        while piece := list(islice(photos, _PHOTOS_A_COMMIT)):
            crops: dict[int, Crop] = {}
            for photo in piece:
                with suppress(Stale):  # erased meanwhile
                    crops[photo] = store.crop(photo)
            templates = list(pool.map(recipe.describe, crops.values()))
            editions.fill(store, edition, zip(crops, templates, strict=True))
