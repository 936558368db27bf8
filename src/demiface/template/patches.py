"""A face as the sequence of difference patches that DICW compares (Wei, Li and Hu)."""

from collections.abc import Sequence

import cv2
import numpy as np

from demiface import geometry
from demiface.methods import texture
from demiface.methods._patches import difference_patches
from demiface.types import FaceAnalysis, Integers

GRID, PATCH = 16, 5
"""The face is cut into GRID × GRID patches, each PATCH pixels wide."""
GRID_TO_FRAME = geometry.compose(geometry.resizing(texture.SIDE / GRID), texture.GREY_TO_FRAME)
STEPS = GRID * GRID - 1
BYTE = 127
"""The stored value that stands for 1."""


def of(face: FaceAnalysis) -> bytes:
    """Normalised difference patches in signed bytes, faded where hidden, each followed by its visibility."""
    grey = texture.grey_of(face.aligned.crop.pixels, face.aligned.to_crop)
    small = np.asarray(cv2.resize(grey, (GRID * PATCH, GRID * PATCH), interpolation=cv2.INTER_AREA), np.uint8)
    hidden = geometry.on_grid(face.map.hidden, GRID_TO_FRAME, GRID)
    visible = np.clip(1 - 2 * np.maximum(hidden[1:], hidden[:-1]), 0, 1)[:, None]
    patches = difference_patches(small, (PATCH, PATCH), normalise=True) * visible
    return np.round(np.concatenate([patches, visible], 1) * BYTE).astype(np.int8).tobytes()


def unpacked(stored: Sequence[bytes]) -> Integers:
    """The patches of several photos, with shape (photos, STEPS, PATCH² + 1)."""
    return np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), STEPS, -1)
