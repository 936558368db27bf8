"""From photos to described faces."""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import cv2
import numpy as np

from demiface import geometry, recipes, workers
from demiface.errors import ModelError, PhotoError, UsageError
from demiface.images import Decoded
from demiface.recipes import Recipe
from demiface.results import PhotoResult, Result
from demiface.sources import Photo, Source, gather
from demiface.types import Box, Crop, Face, Pixels, Problem, Template

FaceChoice: TypeAlias = Literal["central", "largest"] | None

MAX_FACES = 100
MAX_FRAMES = 300
PREVIEW_SIDE = 640
# A second face at least this wide, relative to the largest, may be the one that was meant.
BYSTANDER_SIZE = 0.5


@dataclass(frozen=True)
class Plan:
    """What to do with each photo. With `one`, a photo that leaves doubt about who is meant is refused."""

    recipe: str
    models: Path | None = None
    face: FaceChoice = None
    one: bool = False
    explain: bool = False

    def __post_init__(self) -> None:
        if self.face not in (None, "central", "largest"):
            raise UsageError("bad_option", f"The face to use is central or largest, not {self.face!r}.")


@dataclass(frozen=True, eq=False)
class Job:
    """With `known`, the photo is hashed, and is not decoded if its hash is among these."""

    source: Source
    plan: Plan
    known: frozenset[bytes] | None = None


@dataclass(frozen=True, eq=False)
class Sighting:
    box: Box
    crop: Crop
    template: Template

    def result(self, plan: Plan) -> Result:
        if plan.explain:
            return Result(plan.recipe, self.box, self.template.occlusion, crop=self.crop)
        return Result(plan.recipe, self.box, replace(self.template.occlusion, outline=np.empty((0, 0), bool)))


@dataclass(frozen=True, eq=False)
class Look:
    """What one photo holds."""

    name: str
    error: Problem | None = None
    sightings: tuple[Sighting, ...] = ()
    digest: bytes = b""
    preview: Pixels | None = field(default=None, repr=False)

    def line(self, plan: Plan, faces: Iterable[Result]) -> PhotoResult:
        return PhotoResult(self.name, plan.recipe, self.error, tuple(faces), preview=self.preview)


def choose_recipe(name: str | None, models: Path | None = None, fall_back: bool = True) -> Recipe:
    """The recipe of this name. Without one, `deep` if its models load, and else `classic`."""
    try:
        return recipes.load(name or "deep", models)
    except ModelError as error:
        if name or not fall_back:
            raise ModelError(error.code, f"{error} Or use --recipe classic, which needs no files.") from error
        logging.getLogger("demiface").warning("Using the classic recipe, since deep lacks a model: %s", error)
        return recipes.load("classic", models)


def frames_of(photos: Photo | Iterable[Photo]) -> list[Source]:
    """The frames of one attempt, which are all held in memory at once."""
    frames = list(itertools.islice(gather(photos), MAX_FRAMES + 1))
    if not 0 < len(frames) <= MAX_FRAMES:
        raise UsageError("bad_option", f"One attempt takes from 1 to {MAX_FRAMES} frames.")
    return frames


def look(sources: Iterable[Source], plan: Plan, executor: Executor | None = None) -> Iterator[Look]:
    return run((Job(source, plan) for source in sources), executor)


def run(jobs: Iterable[Job], executor: Executor | None = None) -> Iterator[Look]:
    tasks = ((job.source, partial(look_at, job.plan, job.known)) for job in jobs)
    for source, done in workers.in_order(tasks, executor):
        yield Look(source.name, done) if isinstance(done, Problem) else done


def look_at(plan: Plan, known: frozenset[bytes] | None, source: Source) -> Look:
    """One photo's whole work. It changes nothing, so a cluster may run it twice."""
    digest = b"" if known is None else source.digest()
    if known and digest in known:
        return Look(source.name, digest=digest)
    decoded = source.decode()
    preview = _preview(decoded.pixels) if plan.explain else None
    try:
        cut = _boxes_and_crops(plan, source, decoded)
    except PhotoError as error:
        return Look(source.name, Problem(error.code, error.message), preview=preview)
    describe = recipes.load(plan.recipe, plan.models).describe
    return Look(
        source.name, None, tuple(Sighting(box, crop, describe(crop)) for box, crop in cut), digest, preview
    )


def crops_of(plan: Plan, source: Source) -> list[Crop]:
    """The chosen faces, cut out but not described. Raises PhotoError."""
    return [crop for _, crop in _boxes_and_crops(plan, source, source.decode())]


def _boxes_and_crops(plan: Plan, source: Source, decoded: Decoded) -> list[tuple[Box, Crop]]:
    faces = _chosen(recipes.load(plan.recipe, plan.models).find(decoded.pixels), decoded.pixels, plan)
    if (finer := _reduction_for(faces, decoded.reduction)) < decoded.reduction:
        faces = [_enlarged(face, decoded.reduction / finer) for face in faces]
        decoded = source.decode(finer)
    return [_in_full_photo(decoded, face) for face in faces]


def _chosen(faces: list[Face], pixels: Pixels, plan: Plan) -> list[Face]:
    if not faces:
        raise PhotoError(
            "no_face", "No face was found. Use a photo in which it is larger, upright and well lit."
        )
    if plan.face == "central":
        centre = np.array(pixels.shape[1::-1]) / 2
        return [min(faces, key=lambda face: math.dist(np.reshape(face.box, (2, 2)).mean(0), centre))]
    if plan.face == "largest":
        return faces[:1]
    way_out = "Crop the photo, or choose a face (--face central or --face largest)."
    if plan.one:
        rivals = sum(_side(face) >= BYSTANDER_SIZE * _side(faces[0]) for face in faces)
        if rivals > 1:
            raise PhotoError(
                "several_faces", f"{rivals} faces of similar size leave doubt about who is meant. {way_out}"
            )
        return faces[:1]
    if len(faces) > MAX_FACES:
        raise PhotoError("too_many_faces", f"{len(faces)} faces are over the limit of {MAX_FACES}. {way_out}")
    return faces


def _side(face: Face) -> float:
    left, top, right, bottom = face.box
    return math.sqrt((right - left) * (bottom - top))


def _reduction_for(faces: list[Face], reduction: int) -> int:
    """The largest reduction, up to this one, that leaves each face the pixels that a recipe reads."""
    if reduction > 1:
        scale = min(geometry.scale_of(geometry.frame_on(face.landmarks)) for face in faces)
        while reduction > 1 and scale < 1:
            reduction, scale = reduction // 2, scale * 2
    return reduction


def _enlarged(face: Face, factor: float) -> Face:
    left, top, right, bottom = (round(edge * factor) for edge in face.box)
    return Face(
        (left, top, right, bottom), geometry.moved(face.landmarks, geometry.resizing(factor)), face.confidence
    )


def _in_full_photo(decoded: Decoded, face: Face) -> tuple[Box, Crop]:
    crop = geometry.cut(decoded.pixels, face)
    if decoded.reduction > 1:
        to_photo = geometry.chained(crop.to_photo, geometry.resizing(decoded.reduction))
        crop = replace(crop, to_photo=to_photo, photo_size=decoded.size)
    left, top, right, bottom = np.clip(_enlarged(face, decoded.reduction).box, 0, decoded.size * 2).tolist()
    return (left, top, right, bottom), crop


def _preview(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    factor = min(1.0, PREVIEW_SIDE / max(height, width))
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
