"""Making every template anew from the stored crops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

from demiface import pipeline
from demiface.gallery.store import codecs, template_versions
from demiface.gallery.store.database import NewVersion
from demiface.gallery.store.records import Stale, Store
from demiface.parallel import workers
from demiface.pipeline import Recipe
from demiface.types import Crop, Template

Progress: TypeAlias = Callable[[list[int]], Iterable[int]]
"""Wraps a list of photo ids, and so sees how far the work has come."""

_PHOTOS_A_COMMIT = 32


def version_of(recipe: Recipe, stands_in: bool) -> NewVersion:
    return NewVersion(
        recipe.name, recipe.template_fingerprint, codecs.encode_network(recipe.spec.network), stands_in
    )


def rebuild(store: Store, recipe: Recipe, progress: Progress = iter, stands_in: bool = False) -> None:
    """Others may search and enrol meanwhile. If it is interrupted, the next call goes on from there."""
    while True:
        with suppress(Stale):
            version = template_versions.begin(store, version_of(recipe, stands_in))
            while not template_versions.switch(store, version):
                _fill(store, recipe, version, progress(template_versions.lacking(store, version)))
            break
    template_versions.purge(store)


def _fill(store: Store, recipe: Recipe, version: int, photos: Iterable[int]) -> None:
    def template(crop: Crop) -> Template:
        return pipeline.make_templates(recipe.embedder, pipeline.analyse([crop]), matched_covers=True)[0]

    photos = iter(photos)
    with workers.one_for_each_core() as pool:
        while piece := list(islice(photos, _PHOTOS_A_COMMIT)):
            crops: dict[int, Crop] = {}
            for photo in piece:
                with suppress(Stale):  # erased meanwhile
                    crops[photo] = store.crop(photo)
            templates = list(pool.map(template, crops.values()))
            template_versions.fill(store, version, zip(crops, templates, strict=True))
