"""The capture embedding: how a photo was taken and what covers the face, but not who it shows.

A small network learnt it by contrast: two people under the same random camera, flaws and cover were a
positive pair. It reads pixels only, so it is the same for every face network.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from demiface.models import assets
from demiface.models.runtime import Network
from demiface.types import AlignedFace, Floats

ASSETS = ("capture.onnx",)


def embed_capture(faces: Sequence[AlignedFace], folder: Path = assets.SHIPPED) -> Floats:
    """One row for each face, with shape (faces, 96) and unit length."""
    heads = np.array([face.head.transpose(2, 0, 1) for face in faces], np.float32)
    (rows,) = _network(folder)(heads * np.float32(1 / 255))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@cache
def _network(folder: Path) -> Network:
    return Network(folder / ASSETS[0], small=True)
