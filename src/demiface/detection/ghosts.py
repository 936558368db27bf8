"""Drops the ghost image of an ID card: a faint, smaller copy of its portrait that is not a second person."""

import cv2
import numpy as np

from demiface import geometry
from demiface.detection.boxes import width_of
from demiface.types import Face, Floats, Pixels

MOST_CONTRAST, MOST_WIDTH = 0.75, 0.85
"""A ghost has at most these shares of the portrait's contrast and width."""
LEAST_CORRELATION = 0.8
MOST_FACES = 3
"""A photo with more faces than this is not an ID card."""
_SIDE, _MOST_SHIFT = 32, 2


def without_ghosts(pixels: Pixels, faces: list[Face]) -> list[Face]:
    if not 1 < len(faces) <= MOST_FACES:
        return faces
    portrait = max(faces, key=width_of)
    return [face for face in faces if not _is_ghost(pixels, face, portrait)]


def _is_ghost(pixels: Pixels, face: Face, portrait: Face) -> bool:
    if width_of(face) > MOST_WIDTH * width_of(portrait):
        return False
    copy, original = _detail(pixels, face), _detail(pixels, portrait)
    if copy.std() > MOST_CONTRAST * original.std():
        return False
    inner = copy[_MOST_SHIFT:-_MOST_SHIFT, _MOST_SHIFT:-_MOST_SHIFT]
    return bool(cv2.matchTemplate(original, inner, cv2.TM_CCOEFF_NORMED).max() > LEAST_CORRELATION)


def _detail(pixels: Pixels, face: Face) -> Floats:
    """The face frame in grey (32, 32), without the broad shading that all faces share."""
    to_photo = geometry.compose(
        geometry.resizing(geometry.FRAME_SIDE / _SIDE), geometry.frame_on(face.landmarks)
    )
    grey = cv2.cvtColor(geometry.region(pixels, to_photo, _SIDE, cv2.INTER_CUBIC), cv2.COLOR_RGB2GRAY)
    fine, broad = (cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma) for sigma in (0.8, 2.5))
    return np.asarray(fine - broad, np.float32)
