"""One face in one frame: how good it is as evidence, and whether another frame shows the same face."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from demiface import geometry, pipeline
from demiface.methods.vectors import unit
from demiface.pipeline import Recipe
from demiface.pipeline.photo import DetectedFace
from demiface.template import conditions
from demiface.types import Face, Floats, Pixels, Template

CHANCE_DEVIATIONS = 3
"""Impostors' cosines stay within this many standard deviations of zero, unless they share a camera."""
SAME, DIFFERENT = 0.4, 0.15
"""Two samples show one face if their `similarity` reaches SAME, and two faces if it is below DIFFERENT.

Both were chosen on the GRID clips and on the London and MFR2 photos.
"""
CHANGED_COVER = 0.12
"""This is added to the similarity if the covers differ, since that lowers it for everyone."""
SAME_THUMBNAIL = 0.95
"""The correlation from which two thumbnails count as the same picture."""
HALF_MERIT_RESOLUTION = 15.0
"""The quality measure `resolution` at which a frame has half the merit of a perfectly resolved one."""
SHARP = -3.0
"""In dB. More sharpness than this adds no merit."""
UNCHANGED = 0.92
"""The correlation of two `appearance`s from which a face need not be embedded again at once."""
_THUMBNAIL_SIDE = 8
_APPEARANCE_TO_FRAME = np.array([[2.0, 0.0, 16.5], [0.0, 2.0, 28.5]])
_MOST_REFERENCE_FACES = 512


@dataclass(frozen=True, eq=False)
class FaceSample:
    """`direction` is the embedding less the mean of the reference faces under the same cover, of unit length.

    `merit` is the frame's worth as evidence, from 0 (it fails the quality gate) to 1. `chance` is the highest
    cosine that two different people usually reach. `found` is the face as the detector gave it.
    """

    seconds: float
    face: DetectedFace
    direction: Floats = field(repr=False)
    thumbnail: Floats = field(repr=False)
    appearance: Floats = field(repr=False)
    chance: float
    cover: int
    merit: float
    found: Face

    @property
    def usable(self) -> bool:
        return self.face.analysis.quality.usable

    def similarity(self, other: FaceSample) -> float:
        """The cosine, rescaled for any embedder: 0 is the most that impostors reach, and 1 is identical."""
        similarity = (float(self.direction @ other.direction) - self.chance) / (1 - self.chance)
        return similarity + CHANGED_COVER * (self.cover != other.cover)

    def resembles(self, other: FaceSample) -> bool:
        """The test for a face too poor to embed well: a looser similarity, or the same coarse picture."""
        is_same_picture = float(self.thumbnail @ other.thumbnail) >= SAME_THUMBNAIL
        return is_same_picture or self.similarity(other) >= DIFFERENT


def samples_of(recipe: Recipe, pixels: Pixels, faces: Sequence[Face], seconds: float) -> list[FaceSample]:
    if not faces:
        return []
    centres, chance = _impostor_model(recipe)
    analyses = pipeline.analyse([geometry.cut(pixels, face) for face in faces])
    samples = []
    for face, template in zip(faces, pipeline.make_templates(recipe.embedder, analyses), strict=True):
        cover = int(conditions.cover_of(template.conditions))
        small = cv2.resize(template.face.aligned.head, (_THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
        thumbnail = np.asarray(small, np.float32).ravel()
        samples.append(
            FaceSample(
                seconds,
                DetectedFace(face.box, template.face, template),
                unit(template.embeddings[0] - centres[cover]),
                unit(thumbnail - thumbnail.mean()),
                appearance(pixels, face),
                chance,
                cover,
                _merit(template),
                face,
            )
        )
    return samples


def appearance(pixels: Pixels, face: Face) -> Floats:
    """The band-passed pixels around the eyes, of unit length: a cheap test for a change."""
    to_photo = geometry.compose(_APPEARANCE_TO_FRAME, geometry.frame_on(face.landmarks))
    band = geometry.region(pixels, to_photo, 40, cv2.INTER_LINEAR)[:22]
    grey = cv2.cvtColor(band, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = np.asarray(
        cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3), np.float32
    ).ravel()
    return unit(detail - detail.mean())


def _merit(template: Template) -> float:
    """The product of four factors from 0 to 1: visibility, resolution, sharpness and frontal pose."""
    quality = template.face.quality
    if not quality.usable:
        return 0.0
    resolution = quality.measures["resolution"]
    return (
        float(conditions.weight_of(template.conditions))
        * (resolution / (resolution + HALF_MERIT_RESOLUTION))
        * 10 ** (min(quality.measures["sharpness"] - SHARP, 0) / 20)
        * math.cos(math.radians(quality.measures["yaw"]))
    )


@lru_cache(maxsize=4)
def _impostor_model(recipe: Recipe) -> tuple[Floats, float]:
    """The reference faces' mean embedding under each cover (covers, length), and the cosine of chance."""
    reference = recipe.reference
    covers = conditions.cover_of(reference.conditions)
    centres = np.array([reference.embeddings[covers == cover].mean(0) for cover in conditions.Cover])
    some = slice(None, None, math.ceil(len(covers) / _MOST_REFERENCE_FACES))
    directions, people = unit(reference.embeddings[some] - centres[covers[some]]), reference.people[some]
    cosines = (directions @ directions.T)[people[:, None] != people]
    return centres, CHANCE_DEVIATIONS * float(cosines.std())
