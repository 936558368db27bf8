"""From crops to templates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from demiface.detection import align
from demiface.embedding import Embedder
from demiface.occlusion import map_occlusion
from demiface.quality import measure_quality
from demiface.scoring import conditions, reranking
from demiface.scoring.vectors import unit
from demiface.synthetic import covers
from demiface.types import Crop, FaceAnalysis, Floats, Template

METHOD = 2
"""Part of the template fingerprint. Raise it when new code changes templates, so that galleries rebuild."""
MATCHED_COVERS = {"sunglasses": (2, 13, 17), "mask": (0, 18, 19)}
"""The styles that are drawn on an enrolled face, in the order of `conditions.Cover`: plain, common ones."""


def analyse(crops: Sequence[Crop]) -> list[FaceAnalysis]:
    """All that can be said of each face without a face network: its alignment, occlusion and quality."""
    faces = align(crops)
    maps = map_occlusion(faces)
    return [FaceAnalysis(*each) for each in zip(faces, maps, measure_quality(faces, maps), strict=True)]


def make_templates(
    embedder: Embedder, faces: Sequence[FaceAnalysis], matched_covers: bool = False
) -> list[Template]:
    """A template for each face. One that is to be enrolled needs its `matched_covers`."""
    if not faces:
        return []
    embeddings = embedder.embed([face.aligned for face in faces], [face.map.hidden for face in faces])
    return [
        Template(
            embeddings=unit(
                np.array([embedding, *(_under_covers(embedder, face) if matched_covers else ())])
            ),
            magnitude=float(np.linalg.norm(embedding)),
            conditions=conditions.of(face),
            patches=reranking.patches_of(face),
            face=face,
        )
        for face, embedding in zip(faces, embeddings, strict=True)
    ]


def _under_covers(embedder: Embedder, face: FaceAnalysis) -> list[Floats]:
    """The mean embedding under each kind of cover."""
    means = []
    for kind, styles in MATCHED_COVERS.items():
        covered, masks = zip(*(covers.put_on(kind, style, face.aligned) for style in styles), strict=True)
        hidden = [np.maximum(mask, face.map.hidden) for mask in masks]
        means.append(unit(embedder.embed(covered, hidden)).mean(0))
    return means
