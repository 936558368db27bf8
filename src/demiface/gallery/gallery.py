"""The Gallery class: the public methods that enrol and search. Each hands its work to another module."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self

from demiface import pipeline
from demiface.executors import batch
from demiface.gallery import search
from demiface.gallery.calibration import CalibrationReport, calibrate, templates_by_person
from demiface.gallery.enrol.batch import Batch
from demiface.gallery.enrol.dry_run import DryRun
from demiface.gallery.enrol.duplicates import duplicates_in
from demiface.gallery.management import GalleryManagement
from demiface.gallery.rebuild import Progress
from demiface.gallery.session import Session, log
from demiface.gallery.store import backups, names
from demiface.gallery.store.files import path_of
from demiface.gallery.store.people import stored_details
from demiface.gallery.store.records import State, Store, Who
from demiface.gallery.sync import comparison
from demiface.gallery.sync.entries import consistent
from demiface.gallery.sync.run import synchronise
from demiface.io.dates import Order
from demiface.io.sources import Photo, gather, source_of
from demiface.io.staff_lists import Entry, read_list
from demiface.pipeline import Recipe, RecipeSpec
from demiface.pipeline.answers import Question
from demiface.pipeline.photo import Analysis, Plan
from demiface.results import Attempt, Change, Duplicate, Enrolment, PhotoResult, Result, Results
from demiface.types import SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH, Box, FaceChoice, FaceNetwork, NetworkChoice

if TYPE_CHECKING:
    from threading import Event

    from demiface.gallery.store.log_blocks import Direction
    from demiface.gallery.watcher import Watcher
    from demiface.video.results import View, Visit
    from demiface.video.sources import VideoSource


def _log_problems(line: PhotoResult) -> None:
    for problem in line.problems:
        log.warning("%s: %s", line.path, problem.message)


class Gallery(GalleryManagement):
    """Enrolled people, in one SQLite file. Threads may share it, and processes the file.

    The first enrolment creates the file, so a mistyped path leaves nothing behind. With `create=False`, a
    missing file is an error at once. If `path` is None, the gallery exists only in memory.

    `recipe` and `network` choose how a new gallery makes templates. `models` is a folder with the deep
    recipe's model files. Batches of photos run on `executor`, or else on threads.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        *,
        recipe: str | None = None,
        models: str | os.PathLike[str] | None = None,
        network: NetworkChoice = None,
        create: bool = True,
        executor: Executor | None = None,
    ) -> None:
        self.path = None if path is None else path_of(path)
        self.executor = executor
        super().__init__(Session(self.path, recipe, Path(models) if models else None, network))
        if self._session.exists() or not create:
            self._session.store()

    @classmethod
    def from_folder(
        cls,
        folder: str | os.PathLike[str],
        *,
        recipe: str | None = None,
        models: str | os.PathLike[str] | None = None,
        network: NetworkChoice = None,
        face: FaceChoice = None,
    ) -> Self:
        """Enrol a folder of people into a new gallery in memory. Refused photos and warnings are logged."""
        gallery = cls(None, recipe=recipe, models=models, network=network)
        for line in gallery.enrol_all(read_list(folder).entries, face=face):
            _log_problems(line)
        return gallery

    @classmethod
    def restore(
        cls,
        backup: str | os.PathLike[str],
        path: str | os.PathLike[str],
        *,
        overwrite: bool | Callable[[str], bool] = False,
        models: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Replace the gallery at `path` with a backup, and open it. Running programs see the change.

        If that would undo changes made since the backup, it raises UsageError and changes nothing. To go
        ahead, set `overwrite` to True, or to a function that takes a sentence about them and returns True.
        """
        backups.restore(path_of(backup), path_of(path), overwrite)
        return cls(path, models=models, create=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def create(self) -> None:
        """Create the file now, if it does not exist."""
        self._session.store(create=True)

    @property
    def models(self) -> Path | None:
        return self._session.models

    @property
    def recipe(self) -> str:
        """The name of the gallery's recipe, or of the one that it will use once it is created."""
        if not self._session.exists():
            return self._session.recipe_for_new().name
        return self._session.store().state().version.recipe

    @property
    def network(self) -> FaceNetwork | None:
        """The user's face network, if the gallery has one."""
        if not self._session.exists():
            return self._session.network
        return self._session.store().state().version.network

    def prepare(self) -> RecipeSpec:
        """Load the models and the reference faces now, so that the first search need not."""
        recipe = self._session.ready()[1] if self._session.exists() else self._session.recipe_for_new()
        recipe.reference  # noqa: B018
        return recipe.spec

    def enrol(
        self,
        name: str,
        photo: Photo,
        *,
        face: FaceChoice = None,
        box: Box | None = None,
        label: str | None = None,
        consent: date | str | None = None,
        expires: date | str | None = None,
        force: bool = False,
        dry_run: bool = False,
        require_clear: bool = False,
    ) -> Enrolment:
        """Add a photo of this person. Raises PhotoError if it is refused. Adding it again changes nothing.

        `box` chooses the face at that place in the photo. A label or a date that is not given keeps its
        stored value. `enrol_all` explains `force`, `dry_run` and `require_clear`.
        """
        entry = Entry(names.tidy(name), photo, label, consent, expires, box)
        stored_details(entry.details)
        (line,) = self.enrol_all(
            [entry], face=face, force=force, dry_run=dry_run, require_clear=require_clear
        )
        line.raise_error()
        return line

    def enrol_folder(
        self,
        people: str | os.PathLike[str],
        *,
        face: FaceChoice = None,
        columns: Mapping[str, str] | None = None,
        dates: Order = None,
        force: bool = False,
        dry_run: bool = False,
        require_clear: bool = False,
    ) -> list[Enrolment]:
        """Enrol `<person>/*` and `<person>.jpg` of a folder, or a table with the columns person and path."""
        entries = consistent(read_list(people, columns, dates)).entries
        return list(
            self.enrol_all(entries, face=face, force=force, dry_run=dry_run, require_clear=require_clear)
        )

    def enrol_all(
        self,
        pairs: Iterable[tuple[str, Photo] | Entry],
        *,
        face: FaceChoice = None,
        force: bool = False,
        dry_run: bool = False,
        require_clear: bool = False,
    ) -> Iterator[Enrolment]:
        """Enrol each pair of name and photo, as you iterate. A refused photo gives a result with an error.

        `force` stores a face even if it is unlike the person's other photos. `require_clear` refuses a photo
        that `check` would not pass. A `dry_run` gives the same results, but stores nothing.
        """
        if require_clear:
            self._refuse_stand_in()
        session = self._session
        if dry_run and not session.exists():
            spec = session.recipe_for_new().spec
            session = Session(None, spec.name, self.models, spec.network)
        session.store(create=True)
        plan = Plan(session.ready()[1].spec, face, one=True, purpose="enrol", require_clear=require_clear)
        entries = (pair if isinstance(pair, Entry) else Entry(*pair) for pair in pairs)
        return (DryRun if dry_run else Batch)(session, plan, self.executor, force).enrol(entries)

    def sync(
        self,
        people: str | os.PathLike[str],
        *,
        erase: bool | Callable[[list[Change]], bool] = False,
        dry_run: bool = False,
        many_leavers: bool = False,
        erase_expired: bool = False,
        force: bool = False,
        columns: Mapping[str, str] | None = None,
        dates: Order = None,
        face: FaceChoice = None,
        on_change: Callable[[Change], None] = lambda _: None,
        progress: Callable[[list[Entry]], Iterable[Entry]] = iter,
    ) -> list[Change]:
        """Make the gallery match a staff list, which is a table or a folder of people. Returns the changes.

        If anyone would be erased, it raises UsageError and changes nothing. To go ahead, set `erase` to True,
        or to a function that takes those erasures and returns True. People and photos that were added by
        hand are kept. So are listed people who have expired, unless `erase_expired` is set. `force` stores a
        listed photo even if it is unlike the person's other photos.
        """
        return synchronise(
            self._session,
            read_list(people, columns, dates),
            batch=lambda: replace(self._enrolment_batch(face), force=force),
            forget=self._drop_erased,
            erase=erase,
            dry_run=dry_run,
            allowed=comparison.Allowed(many_leavers, erase_expired, force),
            on_change=on_change,
            progress=progress,
        )

    def identify(
        self,
        photo: Photo,
        *,
        face: FaceChoice = None,
        top: int = 3,
        false_match: float = SEARCH_FALSE_MATCH,
        explain: bool = True,
    ) -> Results:
        """A result for each face in the photo. Raises PhotoError if it cannot be read."""
        (line,) = self.identify_all(
            [source_of(photo)], face=face, top=top, false_match=false_match, explain=explain
        )
        return line.results()

    def identify_all(
        self,
        photos: Photo | Iterable[Photo],
        *,
        face: FaceChoice = None,
        top: int = 3,
        false_match: float = SEARCH_FALSE_MATCH,
        explain: bool = False,
    ) -> Iterator[PhotoResult]:
        """A result for each of these photos, or for each photo in these folders, in order."""
        question, plan = Question(false_match, top), self._plan(face, explain=explain)

        def work(store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]) -> PhotoResult:
            index = self._session.indexes.current(store, recipe, state)
            return search.each_face(index, analyses[0], replace(plan, recipe=recipe.spec), question)

        analyses = batch.analyse_all(gather(photos), plan, self.executor)
        return (self._session.attempt([analysis], plan, work) for analysis in analyses)

    def identify_together(
        self,
        frames: Photo | Iterable[Photo],
        *,
        face: FaceChoice = None,
        top: int = 3,
        false_match: float = SEARCH_FALSE_MATCH,
        explain: bool = False,
        require_clear: bool = False,
        live: bool = False,
    ) -> Attempt:
        """One decision from several frames of one person. `false_match` applies to the whole attempt.

        `require_clear` and `live` are as for `verify_together`.
        """
        return self._together(frames, Question(false_match, top), face, explain, require_clear, live)

    def verify(
        self,
        name: str,
        photo: Photo,
        *,
        face: FaceChoice = None,
        false_match: float = VERIFY_FALSE_MATCH,
        explain: bool = True,
        require_clear: bool = False,
        live: bool = False,
    ) -> Result:
        """Does the photo show the person with this name?

        Raises PhotoError unless it shows exactly one face. With `require_clear`, it must also pass `check`.
        With `live`, `photo` is a video clip, and the face in it must pass the liveness test.
        """
        return self.verify_together(
            name,
            photo if live else [source_of(photo)],
            face=face,
            false_match=false_match,
            explain=explain,
            require_clear=require_clear,
            live=live,
        ).result

    def verify_together(
        self,
        name: str,
        frames: Photo | Iterable[Photo],
        *,
        face: FaceChoice = None,
        false_match: float = VERIFY_FALSE_MATCH,
        explain: bool = False,
        require_clear: bool = False,
        live: bool = False,
    ) -> Attempt:
        """Do these frames show the person with this name? There is one decision for all of them.

        With `live`, `frames` is a clip or its frames in order. A match then needs a live face, and the
        attempt has a single line. `require_clear` is as for `verify`.
        """
        name = names.tidy(name)
        self._session.store().require(name)
        return self._together(frames, Question(false_match, claim=name), face, explain, require_clear, live)

    def duplicates(self, *, false_match: float = SEARCH_FALSE_MATCH) -> list[Duplicate]:
        """Pairs of entries that may be the same person, the likeliest first.

        `false_match` is the share of people who may be wrongly paired with someone else.
        """
        question = Question(false_match)

        def work(store: Store, recipe: Recipe, state: State, _: object) -> list[Duplicate]:
            return duplicates_in(store, recipe, state, question.false_match)

        return self._session.attempt([], self._plan(None), work)

    def faces_differ(self, one: Who, other: Who) -> bool:
        """Whether enrolling the clearest photo of `one` as `other` would be refused or warned about."""
        usable = [photo for photo in self.person(one).photos if not photo.problems]
        if not usable:
            return False
        picture = self.picture(one, min(usable, key=lambda photo: len(photo.hidden)).id)
        (line,) = self.enrol_all([(self.person(other).name, picture)], face="central", dry_run=True)
        return any(
            problem.code in ("different_faces", "unlike_others", "wrong_person") for problem in line.problems
        )

    def watch(
        self,
        source: VideoSource,
        *,
        false_match: float = SEARCH_FALSE_MATCH,
        live: bool = False,
        log: bool = False,
        attended: bool = False,
        door: str | None = None,
        direction: Direction | None = None,
        explain: bool = False,
        fps: float = 25.0,
        stop: Event | None = None,
        on_view: Callable[[View], None] | None = None,
    ) -> Generator[Visit, None, None]:
        """Each visit in a video file, a camera, a stream or RGB frames, as soon as it is decided.

        Plain frames are taken to come at `fps`; pairs of seconds and frame carry their own times. Setting
        `stop` ends the source early. `on_view` is called for each examined frame. If a file is cut short,
        VideoError is raised after the visits up to that point. `watcher` explains the other options.
        """
        from demiface.video.sources import open_source

        watcher = self.watcher(
            false_match=false_match,
            live=live,
            log=log,
            attended=attended,
            door=door,
            direction=direction,
            explain=explain,
        )
        return watcher.visits_in(open_source(source, fps), stop, on_view)

    def watcher(
        self,
        *,
        false_match: float = SEARCH_FALSE_MATCH,
        live: bool = False,
        log: bool = False,
        attended: bool = False,
        door: str | None = None,
        direction: Direction | None = None,
        explain: bool = False,
    ) -> Watcher:
        """A Watcher, which follows the visits in the frames of one camera as you feed them to it.

        With `live`, a face is named only after it has passed the liveness test. With `log`, each match is
        logged with `door` and `direction`. It is a check-in if it was live or the camera is `attended`.
        """
        from demiface.gallery.watcher import Logging, Watcher

        logging = Logging(door, direction, attended)
        return Watcher(self._session, false_match, logging if log else None, explain, live)

    def rebuild(
        self, recipe: str | None = None, *, network: NetworkChoice = None, progress: Progress = iter
    ) -> None:
        """Compute every template again from the stored pictures, optionally with another recipe or network.

        The recipe `deep` without a network means SFace.
        """
        if recipe or network:
            self._session.rebuild(pipeline.choose(recipe, self.models, network), progress)
        else:
            version = self._session.store().state().version
            self._session.rebuild(self._session.load(version), progress, version.stands_in)

    def calibrate(
        self,
        people: str | os.PathLike[str] | Iterable[tuple[str, Photo]],
        *,
        face: FaceChoice = None,
        false_match: float = SEARCH_FALSE_MATCH,
        refused: Callable[[PhotoResult], None] = _log_problems,
    ) -> CalibrationReport:
        """Adapt the scoring to photos from your own camera, given as for enrolment. They are not stored."""
        question = Question(false_match)
        store, recipe, state = self._session.ready()
        if isinstance(people, str | os.PathLike):
            people = [(entry.name, entry.photo) for entry in read_list(people).entries]
        plan = Plan(recipe.spec, face, one=True, purpose="enrol")
        report = calibrate(
            recipe.reference,
            recipe.scoring_fingerprint,
            templates_by_person(people, plan, self.executor, refused),
            question.false_match,
        )
        if report.calibration is not None:
            store.set_calibration(state.version.id, report.calibration.to_json())
        return report

    def forget_calibration(self) -> None:
        store = self._session.store()
        store.set_calibration(store.state().version.id, None)

    def _enrolment_batch(self, face: FaceChoice) -> Batch:
        return Batch(self._session, replace(self._plan(face, one=True), purpose="enrol"), self.executor)

    def _refuse_stand_in(self) -> None:
        """Raise ModelError if classic is used only for lack of deep, because `check` is then weaker."""
        if self._session.wanted is None and (
            not self._session.exists() or self._session.store().state().version.stands_in
        ):
            pipeline.choose(None, self.models, self.network, fall_back=False)

    def _plan(self, face: FaceChoice, *, one: bool = False, explain: bool = False) -> Plan:
        return Plan(self._session.ready()[1].spec, face, one, explain)

    def _together(
        self,
        frames: Photo | Iterable[Photo],
        question: Question,
        face: FaceChoice,
        explain: bool,
        require_clear: bool = False,
        live: bool = False,
    ) -> Attempt:
        if require_clear:
            self._refuse_stand_in()
        plan = replace(self._plan(face, one=True, explain=explain), require_clear=require_clear)

        def work(store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]) -> Attempt:
            index = self._session.indexes.current(store, recipe, state)
            return search.one_attempt(index, analyses, replace(plan, recipe=recipe.spec), question)

        if live:
            from demiface.video.attempt import live_test

            test = live_test(frames, plan)
            return test.applied_to(self._session.attempt(test.frames, plan, work))
        analyses = list(batch.analyse_all(batch.frames_of(frames, require_clear), plan, self.executor))
        return self._session.attempt(analyses, plan, work)
