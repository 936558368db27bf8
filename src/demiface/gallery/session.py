"""An open gallery: its file, its recipe and its index, kept in step while other processes write."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from demiface import batch, recipes
from demiface.batch import Look
from demiface.errors import GalleryError, ModelError
from demiface.gallery import rebuilding
from demiface.gallery.index import IndexCache
from demiface.recipes import Recipe
from demiface.store.database import Database, is_blank
from demiface.store.records import Stale, State, Store

T = TypeVar("T")
log = logging.getLogger("demiface")


class Session:
    def __init__(self, path: Path | None, wanted: str | None, models: Path | None) -> None:
        self.path, self.wanted, self.models = path, wanted, models
        self.indexes = IndexCache()
        self._lock = threading.RLock()
        self._store: Store | None = None
        self._inode: int | None = None
        self._closed = False
        self._was_current: str | None = None

    def exists(self) -> bool:
        return self.path is None or not is_blank(self.path)

    def store(self, create: bool = False) -> Store:
        with self._lock:
            if self._closed:
                raise GalleryError("gallery_closed", "The gallery is closed. Open it again.")
            # A backup that is moved into place is another file, which the old connection would never see.
            if self._store is None or self._inode != self._inode_now():
                self._store = Store(self._open(create))
                self._inode = self._inode_now()
                self._require_wanted(self._store)
            return self._store

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._store:
                self._store.database.close()
        self.indexes.forget()

    def ready(self) -> tuple[Store, Recipe, State]:
        """The gallery's recipe and state, after rebuilding templates that another release made."""
        with self._lock:
            store = self.store()
            while True:
                state = store.state()
                recipe = self._load(state.edition.recipe)
                if recipe.fingerprint == state.edition.fingerprint:
                    self._was_current = recipe.name
                    return store, recipe, state
                if self._was_current == recipe.name:
                    raise GalleryError(
                        "gallery_rebuilt", "Another release of demiface has rebuilt the gallery. Start again."
                    )
                log.warning("Rebuilding the gallery from its stored faces, since another release made it.")
                self.rebuild(recipe)

    def rebuild(self, recipe: Recipe, progress: rebuilding.Progress = iter) -> None:
        store = self.store()
        calibrated = store.state().edition.calibration
        rebuilding.rebuild(store, recipe, progress)
        self.wanted = None
        if calibrated and not store.state().edition.calibration:
            log.warning("The rebuild has ended the gallery's calibration. Run `demiface calibrate` again.")

    def attempt(
        self,
        looks: Sequence[Look],
        recipe_name: str,
        work: Callable[[Store, Recipe, State, Sequence[Look]], T],
    ) -> T:
        """Do `work` with these looks, again if another writer gets in its way."""
        for _ in range(100):
            store, recipe, state = self.ready()
            if recipe.name != recipe_name:
                looks, recipe_name = [_described_by(recipe, look) for look in looks], recipe.name
            with suppress(Stale):
                return work(store, recipe, state, looks)
            self.indexes.forget()
        raise GalleryError("gallery_damaged", "The gallery's tables disagree. Run `demiface rebuild`.")

    def _open(self, create: bool) -> Database:
        if self.path and (self.exists() or not create):
            return Database.open(self.path)
        recipe = batch.choose_recipe(self.wanted, self.models)
        return Database.create(self.path, recipe.name, recipe.fingerprint)

    def _inode_now(self) -> int | None:
        with suppress(OSError):
            return os.stat(self.path).st_ino if self.path else None  # noqa: PTH116
        return None

    def _require_wanted(self, store: Store) -> None:
        if self.wanted not in (None, used := store.state().edition.recipe):
            self._store = None
            store.database.close()
            raise GalleryError(
                "other_recipe",
                f"{self.path} uses the {used} recipe. Leave --recipe out, or move the gallery with "
                f"`demiface rebuild --recipe {self.wanted}`.",
            )

    def _load(self, name: str) -> Recipe:
        try:
            return recipes.load(name, self.models)
        except ModelError as error:
            raise ModelError(
                error.code,
                f"This gallery uses the {name} recipe. {error} "
                "Or move it with `demiface rebuild --recipe classic`, which needs no files.",
            ) from error


def _described_by(recipe: Recipe, look: Look) -> Look:
    return replace(
        look, sightings=tuple(replace(one, template=recipe.describe(one.crop)) for one in look.sightings)
    )
