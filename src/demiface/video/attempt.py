"""`verify --live`: finds the live face in a clip or a series of photos, and picks its best frames."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from demiface import pipeline
from demiface.errors import PhotoError, VideoError
from demiface.executors.batch import MAX_FRAMES, frames_of
from demiface.io.sources import Photo, Source
from demiface.models.threads import single_threaded_libraries
from demiface.pipeline.clearance import why_not_clear
from demiface.pipeline.photo import Analysis, Plan
from demiface.results import Attempt, Result
from demiface.scoring import policy
from demiface.types import Outcome, Problem
from demiface.video.frames import INTERVAL, Frame
from demiface.video.orientation import UprightDetector
from demiface.video.samples import FaceSample
from demiface.video.sources import files
from demiface.video.tracker import Tracker

NO_FACE = Problem("no_face", "No face was found. Use a clip in which it is larger and well lit.")


@dataclass(frozen=True)
class LiveTest:
    """`frames` are one face's best frames, with the best last, or else one item that holds the error."""

    frames: list[Analysis]
    is_live: bool = False

    def applied_to(self, attempt: Attempt) -> Attempt:
        """The attempt's one line, without a name unless the face was live."""

        def tested(face: Result) -> Result:
            if face.outcome is Outcome.MATCH and not self.is_live:
                face = replace(face, person=None, label=None, **policy.NOT_LIVE._asdict())
            return replace(face, live=self.is_live)

        return Attempt((replace(attempt.line, faces=tuple(map(tested, attempt.line.faces))),))


@dataclass(frozen=True)
class _Face:
    is_live: bool
    best: list[FaceSample]

    @property
    def rank(self) -> tuple[bool, bool, float]:
        return self.is_live, self.best[-1].usable, self.best[-1].merit


def live_test(given: Photo | Iterable[Photo], plan: Plan) -> LiveTest:
    """Of several faces, only the clearest live one is kept, so that an attempt remains a single try."""
    sources = frames_of(given, plan.require_clear)
    name = sources[-1].name
    try:
        with closing(_frames_in(sources)) as frames, single_threaded_libraries():
            face, most_faces = _best_face(itertools.islice(frames, MAX_FRAMES), plan)
    except (PhotoError, VideoError) as error:
        return LiveTest([Analysis(name, Problem(error.code, error.message))])
    if face is None:
        return LiveTest([Analysis(name, NO_FACE)])
    best = [sample.face for sample in face.best]
    if plan.require_clear:
        if problem := why_not_clear([best[-1].analysis] * (1 if plan.face else most_faces)):
            return LiveTest([Analysis(name, problem)])
        best = [one for one in best if not why_not_clear([one.analysis])]
    return LiveTest([Analysis(name, faces=(one,)) for one in best], face.is_live)


def _best_face(frames: Iterable[Frame], plan: Plan) -> tuple[_Face | None, int]:
    """Return the best face, and the largest number of faces in any one frame."""
    recipe = pipeline.load(plan.recipe)
    detect, tracker = UprightDetector(recipe.detector), Tracker()
    chosen, most_faces = None, 0
    for frame in frames:
        assert frame.pixels is not None
        tracker.follow(recipe, frame.pixels, detect(frame.pixels), frame.seconds)
        tracks = [visit.track for visit in tracker.visits if visit.track.seen == frame.seconds]
        most_faces = max(most_faces, sum(track.is_surely_a_face for track in tracks))
        for track in tracks:
            best = track.frames.pooled()
            face = _Face(track.presence.confirm(best), best)
            chosen = face if chosen is None or face.rank >= chosen.rank else chosen
        for visit in tracker.over(frame.seconds):
            tracker.drop(visit)
    return chosen, most_faces


def _frames_in(sources: Sequence[Source]) -> Generator[Frame, None, None]:
    """Photos are taken to be INTERVAL apart. A single file that is no photo is read as a clip."""
    for number, source in enumerate(sources):
        try:
            yield Frame(number * INTERVAL, source.decode().pixels)
        except PhotoError as error:
            if len(sources) > 1:
                raise PhotoError(error.code, f"The frame {source.name}: {error.message}") from None
            if error.code != "not_an_image" or not isinstance(source.content, Path | bytes):
                raise
            yield from files.frames_of(files.open_file(source.content, "This file"), "This file")
