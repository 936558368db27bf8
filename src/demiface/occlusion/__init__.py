"""Finding what covers a face, from its distance to clean faces (López Sánchez and González Arrieta)."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from demiface.methods import texture
from demiface.models import assets
from demiface.occlusion.distance_maps import CleanFaces
from demiface.occlusion.parts import Parts
from demiface.occlusion.segmenter import Segmenter
from demiface.types import AlignedFace, OcclusionMap

ASSETS = ("clean-faces.npz", "segmenter.onnx")


def map_occlusion(faces: Sequence[AlignedFace], folder: Path = assets.SHIPPED) -> list[OcclusionMap]:
    """What hides each face. It reads pixels only, so it is the same for every face network."""
    clean_faces, segmenter = _models(folder)
    maps = []
    for face in faces:
        blocks = texture.blocks_of(texture.grey_of(face.crop.pixels, face.to_crop))
        distances = clean_faces(blocks, texture.BLOCKS_TO_FRAME, face.head)
        covered = segmenter(face.head, distances, face.inside)
        hidden, parts = np.maximum(covered, 1 - face.inside), Parts(face.landmarks)
        shares = np.array(list(parts.shares(hidden, fmean).values()), np.float32)
        maps.append(OcclusionMap(hidden, shares, parts.judged(covered, face.inside, face.to_crop)))
    return maps


@cache
def _models(folder: Path) -> tuple[CleanFaces, Segmenter]:
    return assets.load(CleanFaces, folder / ASSETS[0]), Segmenter(folder / ASSETS[1])
