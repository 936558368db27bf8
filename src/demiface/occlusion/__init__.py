"""Finds what covers a face, from its distance to clean faces (López Sánchez and González Arrieta).

A small network, the segmenter, takes those coarse distances and follows the cover's edge in the pixels.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from demiface import geometry
from demiface.methods import texture
from demiface.models import assets
from demiface.models.runtime import Network
from demiface.occlusion.distance_maps import CleanFaces, colour_cells
from demiface.occlusion.parts import FACE, maps_of, with_odds
from demiface.types import AlignedFace, Floats, OcclusionMap

ASSETS = ("clean-faces.npz", "segmenter.onnx")
FARTHEST_CLEAN_HALF = 0.5
"""A distance to clean faces, in standard deviations. In each of 360 clean photos, one half was nearer."""
LOG_ODDS_PER_DEVIATION = 8
"""How fast the odds of a cover rise when both halves of a face are further away than that."""


def map_occlusion(faces: Sequence[AlignedFace], folder: Path = assets.SHIPPED) -> list[OcclusionMap]:
    """Map what hides each face. It reads pixels only, so it is the same for every face network."""
    if not faces:
        return []
    clean_faces, segmenter = _models(folder)
    inside = np.array([face.inside for face in faces])
    blocks = np.array([texture.blocks_of(texture.grey_of(face.crop.pixels, face.to_crop)) for face in faces])
    by_block = clean_faces.texture.distances(blocks)
    distances = clean_faces.distance_maps(
        by_block, np.array([colour_cells(face.head) for face in faces]), inside
    )
    segmented = segmenter(np.array([face.head for face in faces]), distances)[0]
    found = with_odds(segmented, _whole_face_odds(by_block, inside)[:, None, None])
    return maps_of(found, inside, [face.landmarks for face in faces])


def _whole_face_odds(by_block: Floats, inside: Floats) -> Floats:
    """For each face, the factor by which the odds of a cover rise because no half of it looks like skin.

    The segmenter compares a region with the rest of the face, so it can miss a helmet that covers everything.
    The distance to clean faces still shows that. Under a mask or sunglasses, one half stays near clean faces.
    """
    weights = np.array(
        [geometry.on_grid(own, texture.BLOCKS_TO_FRAME, texture.GRID) for own in FACE * inside]
    )
    totals, areas = (each.reshape(len(each), 2, -1).sum(2) for each in (by_block * weights, weights))
    nearer_half = (totals / np.maximum(areas, 1)).min(1)
    return np.exp(LOG_ODDS_PER_DEVIATION * np.clip(nearer_half - FARTHEST_CLEAN_HALF, 0, 2))


@cache
def _models(folder: Path) -> tuple[CleanFaces, Network]:
    return assets.load(CleanFaces, folder / ASSETS[0]), Network(folder / ASSETS[1], small=True)
