"""The functions that need no gallery: comparing two photos, embedding a face, and finding what covers it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from demiface import geometry, pipeline
from demiface.errors import UsageError
from demiface.executors import batch
from demiface.executors.batch import Job
from demiface.io.sources import Photo, gather, source_of
from demiface.pipeline import reference_faces, steps
from demiface.pipeline.answers import Question, decided, together
from demiface.pipeline.clearance import why_not_clear
from demiface.pipeline.photo import Analysis, DetectedFace, Plan
from demiface.results import Attempt, Clearance, PhotoResult, Result, Results, Support
from demiface.scoring import Searcher, rerank
from demiface.types import (
    SEARCH_FALSE_MATCH,
    VERIFY_FALSE_MATCH,
    Candidate,
    FaceChoice,
    NetworkChoice,
    Pixels,
    Problem,
)

Folder: TypeAlias = "str | os.PathLike[str] | None"


def verify(
    first: Photo,
    second: Photo,
    *,
    recipe: str | None = None,
    models: Folder = None,
    network: NetworkChoice = None,
    face: FaceChoice = None,
    false_match: float = VERIFY_FALSE_MATCH,
    require_clear: bool = False,
    live: bool = False,
) -> Result:
    """Say whether two photos show the same person. The result describes the face in `second`.

    Raises PhotoError unless each shows one face and, with `require_clear`, passes the gate of `check`.
    With `live`, `second` is a clip, in which the face must show itself live.
    """
    return verify_together(
        first,
        second if live else [source_of(second)],
        recipe=recipe,
        models=models,
        network=network,
        face=face,
        false_match=false_match,
        require_clear=require_clear,
        live=live,
    ).result


def verify_together(
    reference: Photo,
    frames: Photo | Iterable[Photo],
    *,
    recipe: str | None = None,
    models: Folder = None,
    network: NetworkChoice = None,
    face: FaceChoice = None,
    false_match: float = VERIFY_FALSE_MATCH,
    require_clear: bool = False,
    live: bool = False,
) -> Attempt:
    """Say whether the frames of one attempt show the person in `reference`.

    With `live`, `frames` is a clip or its frames in order. A match then needs a live face, and the attempt
    has a single line.
    """
    question = Question(false_match)
    chosen = pipeline.choose(recipe, models, network, fall_back=not require_clear)
    plan = Plan(chosen.spec, face, one=True, explain=True, require_clear=require_clear)
    first = Job(source_of(reference), replace(plan, purpose="check"))
    if live:
        from demiface.video.attempt import live_test

        (known,), test = batch.run([first]), live_test(frames, plan)
        return test.applied_to(_compare(known, test.frames, plan, question))
    known, *photos = batch.run(
        [first, *(Job(frame, plan) for frame in batch.frames_of(frames, require_clear))]
    )
    return _compare(known, photos, plan, question)


def _compare(known: Analysis, photos: Sequence[Analysis], plan: Plan, question: Question) -> Attempt:
    chosen = pipeline.load(plan.recipe)
    if known.error:
        error = Problem(known.error.code, f"The photo to compare with, {known.name}: {known.error.message}")
        return Attempt(tuple(replace(photo.photo_result(plan, ()), error=error) for photo in photos))
    enrolled = known.faces[0]

    def answer(faces: Sequence[DetectedFace]) -> Result:
        probes = [face.template for face in faces]
        template = steps.template_for(chosen.embedder, enrolled.analysis, probes)
        verdict = Searcher.of(chosen.reference, [[template]]).verify(probes, 0, question.false_match)
        explain = verdict.explain
        support = Support(
            known.name, verdict.score, lambda: explain(chosen.embedder), enrolled.crop.pixels, known.name
        )
        best = Candidate(known.name, verdict.score)
        return decided(replace(faces[-1].result(plan), support=support, claimed=True), verdict, best, (best,))

    return together(photos, plan, answer)


def embed(
    photo: Photo,
    *,
    recipe: str | None = None,
    models: Folder = None,
    network: NetworkChoice = None,
    face: FaceChoice = None,
) -> Results:
    """A result for each face, with its `embedding` of unit length. Raises PhotoError if it cannot be read.

    It never falls back to classic, whose embeddings could not be compared with those of an earlier run.
    """
    plan = Plan(pipeline.choose(recipe, models, network, fall_back=False).spec, face, explain=True)
    (found,) = batch.analyse_all([source_of(photo)], plan)
    faces = (replace(each.result(plan), embedding=each.template.embeddings[0]) for each in found.faces)
    return found.photo_result(plan, faces).results()


def prepare(*, recipe: str | None = None, models: Folder = None, network: NetworkChoice = None) -> None:
    """Do all one-time work now: the download, the reference faces and compiling. Raises ModelError."""
    chosen = pipeline.choose(recipe, models, network, fall_back=False)
    photo = reference_faces.samples()[0].pixels
    crops = [geometry.cut(photo, found) for found in chosen.detector(photo)]
    (face, *_) = pipeline.make_templates(chosen.embedder, pipeline.analyse(crops), matched_covers=True)
    # Together these calls compile every kernel and build every graph.
    Searcher.of(chosen.reference, [[face]]).search([face], SEARCH_FALSE_MATCH).explain(chosen.embedder)
    rerank.similarities(chosen.reference.warping, [face.patches], [[face.patches]])
    rerank.terms(chosen.reference.warping, [face.patches], [face.patches])


def check(
    photo: Photo,
    *,
    recipe: str | None = None,
    models: Folder = None,
    network: NetworkChoice = None,
    face: FaceChoice = None,
    require_clear: bool = False,
) -> Results | Clearance:
    """Say which parts of each face are covered. Raises PhotoError if the photo cannot be read.

    With `require_clear` it returns a Clearance instead, even for a photo that cannot be read.
    """
    (line,) = check_all(
        [source_of(photo)],
        recipe=recipe,
        models=models,
        network=network,
        face=face,
        require_clear=require_clear,
        explain=True,
    )
    return line if isinstance(line, Clearance) else line.results()


def check_all(
    photos: Photo | Iterable[Photo],
    *,
    recipe: str | None = None,
    models: Folder = None,
    network: NetworkChoice = None,
    face: FaceChoice = None,
    require_clear: bool = False,
    explain: bool = False,
    executor: Executor | None = None,
) -> Iterator[PhotoResult]:
    """Check many photos, and give a result for each in order.

    With `require_clear` each result is a Clearance. Missing models are then an error, because falling back to
    the classic recipe would silently weaken the check.
    """
    chosen = pipeline.choose(recipe, models, network, fall_back=not require_clear)
    plan = Plan(chosen.spec, face, explain=explain, purpose="check")

    def line(photo: Analysis) -> PhotoResult:
        faces = tuple(face.result(plan) for face in photo.faces)
        if not require_clear:
            return photo.photo_result(plan, faces)
        reason = photo.error or why_not_clear([face.analysis for face in photo.faces])
        return Clearance(photo.name, chosen.name, photo.error, faces, reason, preview=photo.preview)

    return map(line, batch.analyse_all(gather(photos, every_file=require_clear), plan, executor))


def cover_mask(faces: Iterable[Result]) -> Pixels:
    """An image of the upright photo's size, 255 where one of its faces is covered."""
    canvas = None
    for face in faces:
        if face.crop is None:
            raise UsageError("bad_option", "A batch keeps the outline of a cover only with explain=True.")
        if canvas is None:
            canvas = np.zeros(face.crop.photo_size[::-1], np.uint8)
        geometry.paint(canvas, face.crop, face.occlusion.outline)
    if canvas is None:
        raise UsageError("no_face", "There is no face to draw a mask for.")
    return canvas


def from_bgr(frame: np.ndarray) -> np.ndarray:
    """Convert an OpenCV frame, which is BGR, to the RGB order that demiface expects."""
    if not isinstance(frame, np.ndarray):
        raise UsageError(
            "not_a_photo", f"A frame is an array, not {type(frame).__name__}. Did the camera give one?"
        )
    return np.ascontiguousarray(frame[..., 2::-1]) if frame.ndim == 3 else frame
