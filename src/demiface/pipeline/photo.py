"""From one photo to its analysed faces."""

from __future__ import annotations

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
from demiface.pipeline import RecipeSpec
from demiface.pipeline.clearance import why_not_clear
from demiface.results import PhotoResult, Result
from demiface.types import Box, Crop, Face, FaceAnalysis, FaceChoice, Pixels, Problem, Template

MAX_FACES = 100
PREVIEW_SIDE = 640
FIRST_LOOK = AtLeast(900)
"""For one chosen face. A second decoding costs as much as the first, and at this size few faces need it."""
# A second face at least this wide, relative to the largest, may be the one that was meant.
BYSTANDER_SIZE = 0.5
LEAST_OVERLAP = 0.5
"""Two boxes hold the same face if they share this much of their union."""


@dataclass(frozen=True)
class Plan:
    """What to do with each photo. With `one`, a photo that leaves doubt about who is meant is refused.

    To `check` stops short of the embedder, and to `enrol` adds the matched covers. With `require_clear`, a
    photo that fails the gate for ID photos is refused.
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
class DetectedFace:
    """A face of a photo, as far as the plan took it."""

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
        aligned, occlusion = self.analysis.aligned, self.analysis.map.occlusion
        to_photo = geometry.compose(aligned.to_crop, aligned.crop.to_photo)
        return Result(
            plan.recipe.name,
            self.box,
            occlusion if plan.explain else replace(occlusion, outline=np.empty((0, 0), bool)),
            quality=self.analysis.quality,
            landmarks=geometry.transform_points(aligned.landmarks, to_photo),
            crop=self.crop if plan.explain else None,
        )


@dataclass(frozen=True, eq=False)
class Analysis:
    """What one photo holds."""

    name: str
    error: Problem | None = None
    faces: tuple[DetectedFace, ...] = ()
    digest: bytes = b""
    preview: Pixels | None = field(default=None, repr=False)

    def photo_result(self, plan: Plan, faces: Iterable[Result]) -> PhotoResult:
        return PhotoResult(self.name, plan.recipe.name, self.error, tuple(faces), preview=self.preview)


@contextmanager
def _memory_errors() -> Iterator[None]:
    """OpenCV and onnxruntime report a failed allocation with errors of their own."""
    try:
        yield
    except Exception as error:
        signs = ("Insufficient memory", "bad_alloc", "bad allocation", "Failed to allocate")
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in signs):
            raise PhotoError("too_large", "There is not enough memory for this photo. Reduce it.") from error
        raise


@_memory_errors()
def analyse_photo(plan: Plan, known: Mapping[bytes, Box] | None, source: Source) -> Analysis:
    """One photo's whole work. It changes nothing, so a cluster may run it twice."""
    digest = b"" if known is None else source.digest()
    stored_box = known.get(digest) if known else None
    if stored_box and not plan.face:
        return Analysis(source.name, digest=digest)
    decoded = _first_look(plan, source)
    preview = _preview(decoded.pixels) if plan.explain else None
    try:
        boxes, crops = zip(*_boxes_and_crops(plan, source, decoded), strict=True)
    except PhotoError as error:
        return Analysis(source.name, Problem(error.code, error.message), preview=preview)
    if stored_box and geometry.overlap(stored_box, boxes[0]) >= LEAST_OVERLAP:
        return Analysis(source.name, digest=digest)
    faces = pipeline.analyse(crops)
    if plan.require_clear and (problem := why_not_clear(faces)):
        return Analysis(source.name, problem, preview=preview)
    return Analysis(source.name, None, detected_faces(plan, boxes, faces), digest, preview)


def detected_faces(
    plan: Plan, boxes: Sequence[Box], faces: Sequence[FaceAnalysis]
) -> tuple[DetectedFace, ...]:
    if plan.purpose == "check":
        return tuple(map(DetectedFace, boxes, faces))
    templates = pipeline.make_templates(pipeline.load(plan.recipe).embedder, faces, plan.purpose == "enrol")
    return tuple(map(DetectedFace, boxes, faces, templates))


@_memory_errors()
def crops_of(plan: Plan, source: Source) -> list[Crop]:
    """The chosen faces, cut out and no more. Raises PhotoError."""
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
    if plan.one and not plan.require_clear:  # the gate counts the small faces too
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
    """The largest reduction, up to this one, that leaves each face the pixels that a recipe reads."""
    if reduction > 1:
        scale = min(map(width_of, faces)) / geometry.FRAME_SIDE
        while reduction > 1 and scale < 1:
            reduction, scale = reduction // 2, scale * 2
    return reduction


def _in_full_photo(decoded: Decoded, face: Face) -> tuple[Box, Crop]:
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
