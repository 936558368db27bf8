"""Analyses cropped faces, and makes their templates."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from demiface.detection import align
from demiface.embedding import Embedder
from demiface.embedding.capture import embed_capture
from demiface.methods.vectors import unit
from demiface.occlusion import map_occlusion
from demiface.quality import measure_quality
from demiface.synthetic import covers
from demiface.template import conditions, patches
from demiface.types import AlignedFace, Crop, FaceAnalysis, Floats, Template

METHOD = 6
"""Part of the template fingerprint. Raise it when new code changes templates, so that galleries rebuild."""
MATCHED_COVERS = {"sunglasses": (2, 13, 21), "mask": (0, 18, 19)}
"""The seeds of the covers that are drawn on an enrolled face, in the order of `conditions.Cover`."""


def analyse(crops: Sequence[Crop]) -> list[FaceAnalysis]:
    """Align each face, map its occlusion and measure its quality. This needs no face network."""
    faces = align(crops)
    maps = map_occlusion(faces)
    return [FaceAnalysis(*each) for each in zip(faces, maps, measure_quality(faces, maps), strict=True)]


def make_templates(
    embedder: Embedder, faces: Sequence[FaceAnalysis], matched_covers: bool = False
) -> list[Template]:
    """Make a template for each face. For enrolment, `matched_covers` adds embeddings under drawn covers."""
    if not faces:
        return []
    aligned = [face.aligned for face in faces]
    embeddings = unit(embedder.embed(aligned, [face.map.hidden for face in faces]))
    captures = embed_capture(aligned)
    return [
        Template(
            embeddings=_for_each_cover(embedder, face, embedding) if matched_covers else embedding[None],
            conditions=conditions.of(face, capture),
            patches=patches.of(face),
            face=face,
        )
        for face, embedding, capture in zip(faces, embeddings, captures, strict=True)
    ]


def template_for(embedder: Embedder, face: FaceAnalysis, probes: Sequence[Template]) -> Template:
    """Make an enrolled template for comparison with these probes only. Only their covers are drawn."""
    (template,) = make_templates(embedder, [face])
    needed = {int(conditions.cover_of(probe.conditions)) for probe in probes}
    return replace(template, embeddings=_for_each_cover(embedder, face, template.embeddings[0], needed))


def _for_each_cover(
    embedder: Embedder, face: FaceAnalysis, own: Floats, needed: Container[int] = tuple(conditions.Cover)
) -> Floats:
    """Embeddings (3, length) to compare with a probe that is bare, has covered eyes, or has a covered mouth.

    The last two mix the face's own embedding with its mean embedding under drawn covers of that kind.
    """
    aligned, hidden = face.aligned, face.map.hidden
    if embedder.is_local:
        return np.array([own] * len(conditions.Cover))
    own = unit(own + unit(embedder.embed([_mirrored(aligned)], [hidden[:, ::-1]]))[0])
    rows = [own]
    for cover, (kind, styles) in enumerate(MATCHED_COVERS.items(), 1):
        if cover not in needed:
            rows.append(own)
            continue
        covered = [covers.put_on(kind, style, aligned)[0] for style in styles]
        covered[1] = _mirrored(covered[1])
        drawn = unit(unit(embedder.embed(covered, [hidden] * len(covered))).mean(0))
        rows.append(own + conditions.DRAWN_SHARES[cover] * (drawn - own))
    return unit(np.array(rows))


def _mirrored(face: AlignedFace) -> AlignedFace:
    """A network makes different errors on the mirror image, so the mean of both embeddings is less noisy."""
    return replace(face, head=face.head[:, ::-1])
