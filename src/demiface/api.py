"""What needs no gallery: comparing two photos, and finding what covers a face."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from demiface import batch, geometry
from demiface.batch import FaceChoice, Look, Plan, Sighting
from demiface.errors import UsageError
from demiface.gallery.deciding import VERIFY_FALSE_MATCH, Question, decided, together
from demiface.gallery.index import roster_of_one
from demiface.results import Attempt, Clearance, PhotoResult, Result, Results, Support, in_words
from demiface.sources import Photo, gather, source_of
from demiface.types import Candidate, Pixels, Problem

Folder: TypeAlias = "str | os.PathLike[str] | None"
_NEEDED_IN_VIEW = ("eyes", "nose", "mouth")


def verify(
    first: Photo,
    second: Photo,
    *,
    recipe: str | None = None,
    models: Folder = None,
    face: FaceChoice = None,
    false_match: float = VERIFY_FALSE_MATCH,
) -> Result:
    """Are these one person? The result is for `second`. Raises PhotoError unless each shows one face."""
    return verify_together(
        first, [source_of(second)], recipe=recipe, models=models, face=face, false_match=false_match
    ).result


def verify_together(
    reference: Photo,
    frames: Photo | Iterable[Photo],
    *,
    recipe: str | None = None,
    models: Folder = None,
    face: FaceChoice = None,
    false_match: float = VERIFY_FALSE_MATCH,
) -> Attempt:
    """Do these frames of one attempt show the person in `reference`?"""
    question, folder = Question(false_match), Path(models) if models else None
    chosen = batch.choose_recipe(recipe, folder)
    plan = Plan(chosen.name, folder, face, one=True, explain=True)
    known, *looks = batch.look([source_of(reference), *batch.frames_of(frames)], plan)
    if known.error:
        error = Problem(known.error.code, f"The photo to compare with, {known.name}: {known.error.message}")
        return Attempt(tuple(replace(look.line(plan, ()), error=error) for look in looks))
    enrolled = known.sightings[0]
    roster = roster_of_one(chosen, enrolled.template)

    def answer(sightings: Sequence[Sighting]) -> Result:
        templates = [sighting.template for sighting in sightings]
        verdict = roster.verify(templates, 0, question.false_match)
        score, evidence = float(verdict.scores[0]), roster.explain(templates, 0, len(templates) - 1)
        support = Support(known.name, score, evidence, enrolled.crop.pixels, known.name)
        result = replace(sightings[-1].result(plan), support=support)
        return decided(result, verdict, known.name, (Candidate(known.name, score),))

    return together(looks, plan, answer)


def check(
    photo: Photo, *, recipe: str | None = None, models: Folder = None, face: FaceChoice = None
) -> Results:
    """Which parts of each face are covered. Raises PhotoError if the photo cannot be read."""
    (line,) = check_all([source_of(photo)], recipe=recipe, models=models, face=face, explain=True)
    return line.results()


def check_all(
    photos: Photo | Iterable[Photo],
    *,
    recipe: str | None = None,
    models: Folder = None,
    face: FaceChoice = None,
    require_clear: bool = False,
    explain: bool = False,
    executor: Executor | None = None,
) -> Iterator[PhotoResult]:
    """A line for each photo, in order. With `require_clear` it is a Clearance, and deep is the default
    even where its models are missing: a gate must not weaken by itself."""
    folder = Path(models) if models else None
    plan = Plan(batch.choose_recipe(recipe, folder, not require_clear).name, folder, face, explain=explain)

    def line(look: Look) -> PhotoResult:
        faces = tuple(sighting.result(plan) for sighting in look.sightings)
        if not require_clear:
            return look.line(plan, faces)
        reason = look.error or _why_not_clear(faces)
        return Clearance(look.name, plan.recipe, look.error, faces, reason, preview=look.preview)

    return map(line, batch.look(gather(photos), plan, executor))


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
    """An OpenCV frame, with its colours in the order that demiface expects."""
    if not isinstance(frame, np.ndarray):
        raise UsageError(
            "not_a_photo", f"A frame is an array, not {type(frame).__name__}. Did the camera give one?"
        )
    return np.ascontiguousarray(frame[..., 2::-1]) if frame.ndim == 3 else frame


def _why_not_clear(faces: tuple[Result, ...]) -> Problem | None:
    if len(faces) > 1:
        return Problem("several_faces", f"The photo holds {len(faces)} faces. Take one of this person alone.")
    occlusion = faces[0].occlusion
    if occlusion.covered:
        parts = in_words([part for part in occlusion.parts if part in _NEEDED_IN_VIEW]) or "face"
        return Problem("covered", f"Something covers the {parts}. Take the photo again without it.")
    if outside := [part for part in occlusion.unseen if part in _NEEDED_IN_VIEW]:
        return Problem(
            "cut_off", f"The photo's edge cuts off the {in_words(outside)}. Take it from further back."
        )
    return None
