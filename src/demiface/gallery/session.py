"""A session is one open gallery: its file, its loaded recipe and its search index.

Other processes may write to the file, rebuild it or restore it at any time. The session follows them.
"""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from demiface import pipeline
from demiface.errors import GalleryError, ModelError
from demiface.gallery import rebuild
from demiface.gallery.index import IndexCache
from demiface.gallery.store import template_versions
from demiface.gallery.store.database import Database
from demiface.gallery.store.files import is_blank
from demiface.gallery.store.records import Stale, State, Store, TemplateVersion
from demiface.gallery.store.rows import Damaged
from demiface.models import weights
from demiface.pipeline import Recipe, RecipeSpec
from demiface.pipeline.photo import Analysis, Plan, detected_faces
from demiface.pipeline.recipes import CLASSIC_NOTICE
from demiface.scoring.site import Calibration
from demiface.types import FaceNetwork, NetworkChoice

T = TypeVar("T")
log = logging.getLogger("demiface")
SECONDS_BETWEEN_MODEL_CHECKS = 60
"""A gallery that uses classic only because deep's files are missing checks for them this often."""


class Session:
    """`wanted` is the recipe, and `network` the face network, that the user asked for. Both may be None."""

    def __init__(
        self, path: Path | None, wanted: str | None, models: Path | None, network: NetworkChoice
    ) -> None:
        self.path, self.wanted, self.models = path, wanted, models
        self.network = weights.identified(network)
        RecipeSpec(wanted or "deep", models, self.network)  # rejects bad options now
        self.indexes = IndexCache()
        self._lock = threading.RLock()
        self._store: Store | None = None
        self._closed = False
        self._last_used: tuple[RecipeSpec, int, int] | None = None
        self._new_recipe: Recipe | None = None
        self._last_model_check: float | None = None

    def exists(self) -> bool:
        """Stays true once the file is open, so that moving it away gives an error and not a new gallery."""
        return self.path is None or self._store is not None or not is_blank(self.path)

    def store(self, create: bool = False) -> Store:
        # An open store is returned without the lock. The caller may be in a transaction, and `ready` holds
        # the lock while it waits for that transaction, so taking it here could deadlock.
        if self._store is not None and not self._closed:
            return self._store
        with self._lock:
            if self._closed:
                raise GalleryError("gallery_closed", "The gallery is closed. Open it again.")
            if self._store is None:
                store = Store(self._open(create))
                self._require_wanted(store)
                self._store = store
            return self._store

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._store:
                self._store.database.close()
        self.indexes.forget()

    def recipe_for_new(self) -> Recipe:
        """The recipe with which the gallery will be created."""
        if self._new_recipe is None:
            self._new_recipe = pipeline.choose(self.wanted, self.models, self.network)
            self._last_model_check = time.monotonic()
        return self._new_recipe

    def ready(self) -> tuple[Store, Recipe, State]:
        """The store, recipe and state. It first rebuilds the templates, if this release makes other ones."""
        with self._lock:
            store = self.store()
            while True:
                state = store.state()
                if state.version.stands_in and self._moved_to_deep():
                    continue
                recipe = self.load(state.version)
                was, now = self._last_used, (recipe.spec, state.identity, state.version.id)
                if recipe.template_fingerprint == state.version.fingerprint:
                    self._last_used = now
                    if was is None or was[:2] != now[:2]:
                        self._note_changes(store, recipe, state.version)
                    return store, recipe, state
                # If this process could use these templates before, another release has replaced them since.
                # A restored backup (another identity) or an old copy (an earlier version) is rebuilt instead.
                if was is not None and was[:2] == now[:2] and was[2] <= now[2]:
                    raise GalleryError(
                        "gallery_rebuilt", "Another release of demiface has rebuilt the gallery. Start again."
                    )
                log.warning("Rebuilding the gallery from its stored faces, since another release made it.")
                self.rebuild(recipe, stands_in=state.version.stands_in)

    def load(self, version: TemplateVersion) -> Recipe:
        """The recipe that made these templates."""
        network = version.network
        if network and self.network and self.network.sha256 == network.sha256:
            network = replace(network, path=self.network.path)
        try:
            return pipeline.load(RecipeSpec(version.recipe, self.models, network))
        except ModelError as error:
            raise ModelError(
                error.code,
                f"This gallery uses the {_title(version)}. {error}",
                in_gallery=True,
                network=bool(network),
            ) from error

    def rebuild(self, recipe: Recipe, progress: rebuild.Progress = iter, stands_in: bool = False) -> None:
        store = self.store()
        calibrated = store.state().version.calibration
        rebuild.rebuild(store, recipe, progress, stands_in)
        self.wanted = self.network = None
        if calibrated and not store.state().version.calibration:
            log.warning("The rebuild has ended the gallery's calibration. Calibrate it again.")

    def attempt(
        self,
        photos: Sequence[Analysis],
        plan: Plan,
        work: Callable[[Store, Recipe, State, Sequence[Analysis]], T],
    ) -> T:
        """Run `work` on these photos, and run it again whenever another writer makes it raise Stale."""
        tries: Counter[int] = Counter()
        while True:
            store, recipe, state = self.ready()
            tries[state.revision] += 1
            if tries[state.revision] > 3:  # the revision is unchanged, so no writer can be the cause
                raise Damaged(f"The tables of {self.path} disagree.", templates=True)
            if recipe.spec != plan.recipe:
                plan = replace(plan, recipe=recipe.spec)
                photos = [_embedded_again(plan, photo) for photo in photos]
            with suppress(Stale):
                return work(store, recipe, state, photos)
            if tries[state.revision] > 1:  # no write explains it, so the index may be at fault
                self.indexes.forget()

    def _open(self, create: bool) -> Database:
        if self.path and (self.exists() or not create):
            return Database.open(self.path)
        recipe = self.recipe_for_new()
        stands_in = recipe.name == "classic" and self.wanted is None
        return Database.create(self.path, rebuild.version_of(recipe, stands_in))

    def _require_wanted(self, store: Store) -> None:
        used = store.state().version
        if self.network and not _is_same(self.network, used.network):
            wanted = {"network": str(self.network.path)}
        elif self.wanted not in (None, used.recipe) and not used.stands_in:
            wanted = {"recipe": str(self.wanted)}
        else:
            return
        store.database.close()
        raise GalleryError(
            "other_recipe", f"{self.path} uses the {_title(used)} until it is rebuilt.", **wanted
        )

    def _moved_to_deep(self) -> bool:
        """Rebuild with deep if its files are now available, and say whether that happened.

        Only the first check asks the model hub, and without retries, so that a search never hangs on it.
        """
        last, now = self._last_model_check, time.monotonic()
        if self.wanted == "classic" or (last is not None and now - last < SECONDS_BETWEEN_MODEL_CHECKS):
            return False
        self._last_model_check = now
        try:
            if self.wanted is None:
                weights.locate(self.models, "once" if last is None else "never")
            self.rebuild(pipeline.load(RecipeSpec("deep", self.models)))
        except (ModelError, GalleryError) as error:
            if self.wanted or (isinstance(error, GalleryError) and error.code != "gallery_unwritable"):
                self._last_model_check = None
                raise
            if last is None:
                log.warning(CLASSIC_NOTICE, error)
            return False
        log.warning("The deep recipe's models are here now, so the gallery has moved from classic to deep.")
        return True

    def _note_changes(self, store: Store, recipe: Recipe, version: TemplateVersion) -> None:
        """Store the new path of a face network that has moved, and warn if a calibration has ended."""
        if version.network != recipe.spec.network:
            with suppress(GalleryError):  # a read-only gallery needs the option each time
                template_versions.move_network(store, version.id, recipe.spec.network)
        if version.calibration and not Calibration.from_json(version.calibration, recipe.scoring_fingerprint):
            log.warning("This release scores differently, which has ended the calibration. Calibrate again.")


def _is_same(wanted: FaceNetwork, used: FaceNetwork | None) -> bool:
    return used is not None and wanted.sha256 == used.sha256 and wanted.scaling in (None, used.scaling)


def _title(version: TemplateVersion) -> str:
    return f"face network {version.network.path}" if version.network else f"{version.recipe} recipe"


def _embedded_again(plan: Plan, photo: Analysis) -> Analysis:
    boxes, faces = [face.box for face in photo.faces], [face.analysis for face in photo.faces]
    return replace(photo, faces=detected_faces(plan, boxes, faces))
