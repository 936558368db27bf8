"""Finding what covers a face, from its distance to clean faces (López Sánchez and González Arrieta).

A small network, the segmenter, takes those coarse distances and follows the cover's edge in the pixels.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from demiface.methods import texture
from demiface.models import assets
from demiface.models.runtime import Network
from demiface.occlusion.distance_maps import CleanFaces, colour_cells
from demiface.occlusion.parts import Parts, calibrated
from demiface.types import AlignedFace, OcclusionMap

ASSETS = ("clean-faces.npz", "segmenter.onnx")


def map_occlusion(faces: Sequence[AlignedFace], folder: Path = assets.SHIPPED) -> list[OcclusionMap]:
    """What hides each face. It reads pixels only, so it is the same for every face network."""
    if not faces:
        return []
    clean_faces, segmenter = _models(folder)
    inside = np.array([face.inside for face in faces])
    blocks = np.array([texture.blocks_of(texture.grey_of(face.crop.pixels, face.to_crop)) for face in faces])
    by_block = clean_faces.texture.distances(blocks)
    distances = clean_faces.distance_maps(
        by_block, np.array([colour_cells(face.head) for face in faces]), inside
    )
    probabilities = calibrated(segmenter(np.array([face.head for face in faces]), distances)[0]) * inside
    maps, textures = [], np.stack([by_block, blocks[..., -1] ** 2], 1)
    for face, covered, own in zip(faces, probabilities, textures, strict=True):
        hidden, parts = np.maximum(covered, 1 - face.inside), Parts(face.landmarks)
        shares = np.array(list(parts.shares(hidden, fmean).values()), np.float32)
        visible = texture.visibility(hidden) + np.float32(1e-3)
        occlusion = parts.judged(covered, face.inside, face.to_crop)
        maps.append(OcclusionMap(hidden, shares, occlusion, own @ visible / visible.sum()))
    return maps


@cache
def _models(folder: Path) -> tuple[CleanFaces, Network]:
    return assets.load(CleanFaces, folder / ASSETS[0]), Network(folder / ASSETS[1], small=True)
