"""Takes photos through the whole pipeline, from decoding to analysed and embedded faces."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

import cv2
import numpy as np

from demiface import geometry, pipeline
from demiface.detection.boxes import moved, width_of
from demiface.errors import PhotoError, UsageError
from demiface.io.images import AtLeast, Decoded
from demiface.io.sources import Source
from demiface.occlusion.parts import outlined
from demiface.pipeline import RecipeSpec
from demiface.pipeline.clearance import why_not_clear
from demiface.results import PhotoResult, Result
from demiface.types import Box, Crop, Face, FaceAnalysis, FaceChoice, Pixels, Problem, Template

MAX_FACES = 100
PREVIEW_SIDE = 640
FIRST_LOOK = AtLeast(900)
"""The size at which a large JPEG is decoded first when only one face is wanted. If that face is too small,
the photo is decoded again at a higher resolution. At this size, few faces need that."""
BYSTANDER_SIZE = 0.5
"""A second face that is at least this share of the largest face's width may be the one that was meant."""
LEAST_OVERLAP = 0.5
"""Two boxes hold the same face if their intersection is at least this share of their union."""


@dataclass(frozen=True)
class Plan:
    """What to do with each photo.

    With `one`, a photo is refused if it has several faces of similar size. The purpose `check` makes no
    templates, and `enrol` adds the embeddings under drawn covers. With `require_clear`, a photo is refused
    unless it passes `why_not_clear`. With `explain`, the results keep the pixels that a picture needs.
    """

    recipe: RecipeSpec
    face: FaceChoice = None
    one: bool = False
    explain: bool = False
    purpose: Literal["check", "search", "enrol"] = "search"
    require_clear: bool = False

    def __post_init__(self) -> None:
        if self.face not in (None, "central", "largest"):
            raise UsageError("bad_option", f"The face to use is central or largest, not {self.face!r}.")


@dataclass(frozen=True, eq=False)
class Job:
    """One photo and what to do with it.

    `known` maps the hash of each stored photo to the box of its stored face. The Analysis of such a photo
    has its hash and no faces, unless the plan chooses another face in it.
    """

    source: Source
    plan: Plan
    known: Mapping[bytes, Box] | None = None


@dataclass(frozen=True, eq=False)
class DetectedFace:
    """One face of a photo. `embedded` is None if the plan's purpose is `check`."""

    box: Box
    analysis: FaceAnalysis
    embedded: Template | None = None

    @property
    def crop(self) -> Crop:
        return self.analysis.aligned.crop

    @property
    def template(self) -> Template:
        assert self.embedded is not None, "a check makes no templates"
        return self.embedded

    def result(self, plan: Plan) -> Result:
        return Result(
            plan.recipe.name,
            self.box,
            outlined(self.analysis) if plan.explain else self.analysis.map.occlusion,
            quality=self.analysis.quality,
            landmarks=geometry.landmarks_in_photo(self.analysis.aligned),
            crop=self.crop if plan.explain else None,
        )


@dataclass(frozen=True, eq=False)
class Analysis:
    """The faces of one photo, or the reason why it was refused. `digest` is set only if a Job had `known`."""

    name: str
    error: Problem | None = None
    faces: tuple[DetectedFace, ...] = ()
    digest: bytes = b""
    preview: Pixels | None = field(default=None, repr=False)

    def photo_result(self, plan: Plan, faces: Iterable[Result]) -> PhotoResult:
        return PhotoResult(self.name, plan.recipe.name, self.error, tuple(faces), preview=self.preview)


@dataclass(frozen=True, eq=False)
class _CroppedPhoto:
    """A photo whose faces are cut out but not yet analysed. One without crops needs no more work."""

    analysis: Analysis
    boxes: Sequence[Box] = ()
    crops: Sequence[Crop] = ()


@contextmanager
def _memory_errors() -> Iterator[None]:
    """Turn a failed allocation into a PhotoError. OpenCV and onnxruntime do not raise MemoryError."""
    try:
        yield
    except Exception as error:
        signs = ("Insufficient memory", "bad_alloc", "bad allocation", "Failed to allocate")
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in signs):
            raise PhotoError("too_large", "There is not enough memory for this photo. Reduce it.") from error
        raise


def analyse_photo(plan: Plan, known: Mapping[bytes, Box] | None, source: Source) -> Analysis:
    """Analyse one photo. This has no side effects, so a cluster may run it twice."""
    return analyse_photos([Job(source, plan, known)])[0]


def analyse_photos(jobs: Sequence[Job]) -> list[Analysis]:
    """Analyse photos whose jobs have the same plan. The faces of all of them go through each step together.

    A photo that cannot be used gets an Analysis with an error.
    """
    photos = [_cropped(job) for job in jobs]
    try:
        return _analysed(jobs[0].plan, photos)
    except PhotoError as error:
        return [_refused(photo.analysis, error) if photo.crops else photo.analysis for photo in photos]


def _cropped(job: Job) -> _CroppedPhoto:
    source, plan = job.source, job.plan
    analysis = Analysis(source.name)
    try:
        with _memory_errors():
            digest = b"" if job.known is None else source.digest()
            stored_box = job.known.get(digest) if job.known else None
            if stored_box and not plan.face:
                return _CroppedPhoto(Analysis(source.name, digest=digest))
            decoded = _first_look(plan, source)
            analysis = Analysis(source.name, preview=_preview(decoded.pixels) if plan.explain else None)
            boxes, crops = zip(*_boxes_and_crops(plan, source, decoded), strict=True)
    except PhotoError as error:
        return _CroppedPhoto(_refused(analysis, error))
    if stored_box and geometry.overlap(stored_box, boxes[0]) >= LEAST_OVERLAP:
        return _CroppedPhoto(Analysis(source.name, digest=digest))
    return _CroppedPhoto(replace(analysis, digest=digest), boxes, crops)


@_memory_errors()
def _analysed(plan: Plan, photos: Sequence[_CroppedPhoto]) -> list[Analysis]:
    all_faces = iter(pipeline.analyse([crop for photo in photos for crop in photo.crops]))
    analyses: list[Analysis] = []
    boxes: list[Box] = []
    accepted: list[FaceAnalysis] = []
    for photo in photos:
        faces = list(itertools.islice(all_faces, len(photo.crops)))
        if faces and plan.require_clear and (problem := why_not_clear(faces)):
            analyses.append(_refused(photo.analysis, problem))
        else:
            analyses.append(photo.analysis)
            boxes += photo.boxes
            accepted += faces
    detected = iter(detected_faces(plan, boxes, accepted))
    return [
        each if each.error else replace(each, faces=tuple(itertools.islice(detected, len(photo.crops))))
        for photo, each in zip(photos, analyses, strict=True)
    ]


def _refused(analysis: Analysis, cause: Problem | PhotoError) -> Analysis:
    return Analysis(analysis.name, Problem(cause.code, cause.message), preview=analysis.preview)


def detected_faces(
    plan: Plan, boxes: Sequence[Box], faces: Sequence[FaceAnalysis]
) -> tuple[DetectedFace, ...]:
    """Pair each face with its box and, unless the plan is only a check, with its template."""
    if plan.purpose == "check" or not faces:
        return tuple(map(DetectedFace, boxes, faces))
    templates = pipeline.make_templates(pipeline.load(plan.recipe).embedder, faces, plan.purpose == "enrol")
    return tuple(map(DetectedFace, boxes, faces, templates))


@_memory_errors()
def crops_of(plan: Plan, source: Source) -> list[Crop]:
    """Cut out the faces that the plan chooses, without analysing them. Raises PhotoError."""
    return [crop for _, crop in _boxes_and_crops(plan, source, _first_look(plan, source))]


def _first_look(plan: Plan, source: Source) -> Decoded:
    return source.decode(FIRST_LOOK if plan.face else None)


def _boxes_and_crops(plan: Plan, source: Source, decoded: Decoded) -> list[tuple[Box, Crop]]:
    detector = pipeline.load(plan.recipe).detector
    faces = detector(decoded.pixels, plan.face, decoded.reduction if plan.face else 1)
    if not faces and plan.face and decoded.reduction > 1:
        decoded = source.decode()
        faces = detector(decoded.pixels, plan.face)
    faces = _chosen(faces, plan)
    if (finer := _reduction_for(faces, decoded.reduction)) < decoded.reduction:
        faces = [moved(face, geometry.resizing(decoded.reduction / finer)) for face in faces]
        decoded = source.decode(finer)
        faces = [replace(detector.follow(decoded.pixels, face) or face, box=face.box) for face in faces]
    return [_in_full_photo(decoded, face) for face in faces]


def _chosen(faces: list[Face], plan: Plan) -> list[Face]:
    if not faces:
        raise PhotoError("no_face", "No face was found. Use a photo in which it is larger and well lit.")
    way_out = "Crop the photo to the person who is meant."
    if plan.one and not plan.require_clear:  # `why_not_clear` must see the small faces too
        faces = sorted(faces, key=width_of, reverse=True)
        rivals = sum(width_of(face) >= BYSTANDER_SIZE * width_of(faces[0]) for face in faces)
        if rivals > 1:
            raise PhotoError(
                "several_faces", f"{rivals} faces of similar size leave doubt about who is meant. {way_out}"
            )
        return faces[:1]
    if len(faces) > MAX_FACES:
        raise PhotoError("too_many_faces", f"{len(faces)} faces are over the limit of {MAX_FACES}. {way_out}")
    return faces


def _reduction_for(faces: list[Face], reduction: int) -> int:
    """The largest reduction, up to the given one, at which every face is at least 112 pixels wide."""
    if reduction > 1:
        scale = min(map(width_of, faces)) / geometry.FRAME_SIDE
        while reduction > 1 and scale < 1:
            reduction, scale = reduction // 2, scale * 2
    return reduction


def _in_full_photo(decoded: Decoded, face: Face) -> tuple[Box, Crop]:
    """The face's box and crop, with their coordinates scaled back to the photo's full size."""
    crop = geometry.cut(decoded.pixels, face)
    if decoded.reduction == 1:
        return face.box, crop
    to_full = geometry.resizing(decoded.reduction)
    crop = replace(crop, to_photo=geometry.compose(crop.to_photo, to_full), photo_size=decoded.size)
    left, top, right, bottom = np.clip(moved(face, to_full).box, 0, decoded.size * 2).tolist()
    return (left, top, right, bottom), crop


def _preview(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    factor = min(1.0, PREVIEW_SIDE / max(height, width))
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
