"""Rebuilding a gallery: computing every template again from the stored crops."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import TypeAlias, cast

from demiface import pipeline
from demiface.executors import workers
from demiface.gallery.pooling import Pooling
from demiface.gallery.store import codecs, template_versions
from demiface.gallery.store.records import Stale, Store
from demiface.gallery.store.rows import Damaged
from demiface.gallery.store.schema import NewVersion
from demiface.pipeline import Recipe
from demiface.types import Crop, Template

Progress: TypeAlias = Callable[[list[int]], Iterable[int]]
"""Takes a list of photo ids and yields them again, as a progress bar such as tqdm does."""

_PHOTOS_A_COMMIT = 32


def version_of(recipe: Recipe, stands_in: bool) -> NewVersion:
    return NewVersion(
        recipe.name, recipe.template_fingerprint, codecs.encode_network(recipe.spec.network), stands_in
    )


def rebuild(store: Store, recipe: Recipe, progress: Progress = iter, stands_in: bool = False) -> None:
    """Others may search and enrol meanwhile. After an interruption, the next call continues the work."""
    tries: Counter[tuple[int, ...]] = Counter()

    def count_try(*work: int) -> None:
        """Stop an endless loop: the same work comes up again and again only if the file is damaged."""
        tries[work] += 1
        if tries[work] > 3:
            raise Damaged(f"{store.database.title} is damaged: its tables and indexes disagree.")

    while True:
        with suppress(Stale):
            version = template_versions.begin(store, version_of(recipe, stands_in))
            count_try(version)
            while not template_versions.switch(store, version):
                count_try(version, *(photos := template_versions.photos_to_fill(store, version)))
                _fill(store, recipe, version, progress(photos))
            break
    template_versions.purge(store)
    with suppress(Stale):
        Pooling(store, recipe).write_blocks()


def template_of(recipe: Recipe, crop: Crop) -> Template:
    """A crop that now fails the quality checks still gets a template, which records its problems."""
    return pipeline.make_templates(recipe.embedder, pipeline.analyse([crop]), matched_covers=True)[0]


def _fill(store: Store, recipe: Recipe, version: int, photos: Iterable[int]) -> None:
    photos = iter(photos)
    while piece := list(islice(photos, _PHOTOS_A_COMMIT)):
        crops: dict[int, Crop | None] = {}
        for photo in piece:
            with suppress(Stale):  # erased meanwhile
                crops[photo] = _crop(store, photo)
        made = workers.each(lambda crop: crop and template_of(recipe, crop), crops.values())
        templates = cast(list[Template | None], list(made))  # `template_of` raises no PhotoError
        template_versions.fill(store, version, zip(crops, templates, strict=True))


def _crop(store: Store, photo: int) -> Crop | None:
    """None if the crop is damaged. That is logged, and the rebuild continues."""
    whose = ""
    try:
        with store.database.reading():
            whose = f" It is {store.source(photo)}, of {store.require(store.owner(photo)).name}."
            return store.crop(photo)
    except Damaged as error:
        logging.getLogger("demiface").warning(
            "%s%s It supports no match until it is enrolled again.", error, whose
        )
        return None
