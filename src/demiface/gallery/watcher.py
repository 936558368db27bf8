"""Connects the visits of one camera to a gallery: it searches for them and logs them."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial

from demiface import results
from demiface.errors import PhotoError, UsageError, VideoError
from demiface.gallery import search
from demiface.gallery.check_ins import recording
from demiface.gallery.index import has_expired
from demiface.gallery.session import Session
from demiface.gallery.store.log_blocks import Direction, How
from demiface.gallery.store.records import Stale, State, Store
from demiface.io import sources as photos
from demiface.io.sources import Photo
from demiface.models.threads import single_threaded_libraries
from demiface.pipeline import Recipe
from demiface.pipeline.answers import Question
from demiface.pipeline.photo import Analysis, DetectedFace, Plan
from demiface.results import Result
from demiface.types import Face, Pixels
from demiface.video.frames import INTERVAL, Frame
from demiface.video.orientation import UprightDetector
from demiface.video.results import Sighting, Unmatched, View, Visit
from demiface.video.sources import OpenSource, read_ahead
from demiface.video.watcher import VisitWatcher

RECHECK = 3.5 * INTERVAL
"""Seconds between embeddings of a decided face that looks unchanged. `feed` embeds every frame."""
CLOSEST = 3
"""The number of closest people that reception is shown beside an unmatched face."""


@dataclass(frozen=True)
class Logging:
    """How one camera's sightings are logged: its door, its direction, and whether someone watches it."""

    door: str | None = None
    direction: Direction | None = None
    attended: bool = False

    def __post_init__(self) -> None:
        recording.checked_door(self.door, self.direction)

    def record(self, store: Store, sighting: Sighting) -> None:
        how: How = "live" if sighting.live else "attended" if self.attended and sighting.named else "seen"
        recording.record(
            store, sighting.person_id, sighting.time, door=self.door, direction=self.direction, how=how
        )


class Watcher:
    """Follows the visits in one camera's frames, which the caller feeds it. Threads may share one."""

    def __init__(
        self, session: Session, false_match: float, log: Logging | None, explain: bool, live: bool
    ) -> None:
        self._session, self._log, self._explain, self._live = session, log, explain, live
        self._false_match = Question(false_match).false_match
        self._lock = threading.RLock()
        store, self._recipe, state = session.ready()
        # The index is slow to load, so load it before the first visitor comes.
        with suppress(Stale):
            session.indexes.current(store, self._recipe, state)
        self._as_of = state, results.today()
        self._detect = UprightDetector(self._recipe.detector)
        self._visits = VisitWatcher(self._judge, real_time=True, live=live)
        self._waiting: list[Visit] = []

    def feed(self, frame: Photo, seconds: float) -> View:
        """Take in the next frame, timed by any clock that does not go back. Five a second are enough."""
        if not math.isfinite(seconds):
            raise UsageError("bad_option", f"A frame's time is a number of seconds, not {seconds}.")
        pixels = photos.read(frame)
        # On a busy machine, BLAS's threads would make the liveness check many times slower.
        with self._lock, single_threaded_libraries():
            return self._step(seconds, pixels, self._detect(pixels))

    def unmatched(self) -> list[Unmatched]:
        """The faces of the last frame that fit nobody so far, for a person to look at. Do not keep them."""
        with self._lock:
            return self._visits.unmatched()

    def end(self) -> list[Visit]:
        """End every visit and forget its face. Gives the lines of those that were still undecided."""
        with self._lock:
            self._detect = UprightDetector(self._recipe.detector)
            return self._logged(self._visits.end())

    def visits_in(
        self, source: OpenSource, stop: threading.Event | None, on_view: Callable[[View], None] | None
    ) -> Generator[Visit, None, None]:
        """Yield the visits of a whole source. If the source fails, yield the open visits and then raise."""
        self._visits = VisitWatcher(self._judge, source.kind == "live", RECHECK, self._live)
        failure = None
        with ExitStack() as stack:
            stack.enter_context(single_threaded_libraries())
            found = self._with_faces(stack.enter_context(closing(source.frames)))
            # The caller's own frames are never read ahead: each may depend on what was just yielded.
            if source.kind == "recording":
                found = stack.enter_context(closing(read_ahead(found)))
            try:
                for frame, faces in found:
                    view = self._step(frame.seconds, frame.pixels, faces)
                    if on_view:
                        on_view(view)
                    yield from view.decided
                    if stop and stop.is_set():
                        break
            except (VideoError, PhotoError) as error:
                failure = error
        yield from self.end()
        if failure:
            raise failure

    def _with_faces(self, frames: Iterator[Frame]) -> Iterator[tuple[Frame, list[Face]]]:
        for frame in frames:
            yield frame, [] if frame.pixels is None else self._detect(frame.pixels)

    def _step(self, seconds: float, pixels: Pixels | None, faces: Sequence[Face]) -> View:
        ended = self._catch_up() if faces else []
        if pixels is None:
            view = self._visits.wait(seconds)
        else:
            view = self._visits.step(self._recipe, pixels, faces, seconds)
        return replace(view, decided=tuple(self._logged([*ended, *view.decided])))

    def _catch_up(self) -> list[Visit]:
        """Apply changes to the gallery and the date to the open visits. Return the lines of any that end.

        All visits end when the recipe changes, because old and new embeddings cannot be compared.
        """
        store, recipe, state = self._session.ready()
        ended = []
        if recipe is not self._recipe:
            ended = self._visits.end()
            self._recipe, self._detect = recipe, UprightDetector(recipe.detector)
        if (as_of := (state, results.today())) != self._as_of:
            self._visits.reconsider(lambda visit: _as_it_stands(store, self._as_of[0].identity, visit))
            self._as_of = as_of
        return ended

    def _judge(self, frames: Sequence[DetectedFace], share: float) -> tuple[Result, int | None]:
        question, plan = (
            Question(share * self._false_match, CLOSEST),
            Plan(self._recipe.spec, explain=self._explain),
        )

        def work(
            store: Store, recipe: Recipe, state: State, analyses: Sequence[Analysis]
        ) -> tuple[Result, int | None]:
            index = self._session.indexes.current(store, recipe, state)
            ask = partial(search.answer, index, analyses[0].faces, replace(plan, recipe=recipe.spec))
            result = ask(question)
            person_id = None if result.person is None else store.find(result.person)
            if result.person is not None and person_id is None:
                raise Stale
            if self._explain and person_id is not None:
                # A visit is named as soon as it passes a strict early search, so its score is always near
                # that search's threshold. The report compares it with the threshold of the whole rate.
                result = replace(result, threshold=ask(Question(self._false_match)).threshold)
            return result, person_id

        return self._session.attempt([Analysis("", faces=tuple(frames))], plan, work)

    def _logged(self, visits: list[Visit]) -> list[Visit]:
        """Log the new sightings and return the visits. If logging fails, the next call returns them."""
        self._waiting += visits
        sightings = self._visits.sightings
        while sightings:
            if self._log:
                self._log.record(self._session.store(), sightings[0])
            del sightings[0]
        visits, self._waiting = self._waiting, []
        return visits


def _as_it_stands(store: Store, identity: int, visit: Visit) -> Visit | None:
    """The match with the person's current name. None if they were erased or expired, or on a restore."""
    assert visit.person_id is not None
    try:
        person = store.person(visit.person_id, identity)
    except Stale:
        return None
    if has_expired(person):
        return None
    return replace(visit, result=replace(visit.result, person=person.name, label=person.label))
