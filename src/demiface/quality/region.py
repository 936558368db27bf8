"""The pixels on which quality is judged: the middle of the face, less what is hidden."""

import cv2
import numpy as np

from demiface.geometry import HEAD_SIDE
from demiface.types import AlignedFace, Floats, OcclusionMap, Pixels

SIDE = 96
LEAST_VISIBLE = 0.12
"""With less of the region visible, covers are judged too: a very poor face is often taken for a cover."""

_MARGIN = (HEAD_SIDE - SIDE) // 2
_ON_HEAD = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
_ON_MASK = np.s_[_MARGIN // 2 : -_MARGIN // 2, _MARGIN // 2 : -_MARGIN // 2]
_EDGE = np.ones((5, 5), np.uint8)


def _taper() -> Floats:
    """A disc on the mask's grid that fades out smoothly, so that its rim adds nothing to a spectrum."""
    steps = np.linspace(-1, 1, SIDE // 2, dtype=np.float32)
    rise = np.clip((1 - np.hypot(steps, steps[:, None])) / 0.35, 0, 1)
    return rise * rise * (3 - 2 * rise)


_TAPER = _taper()
WHOLE_AREA = 4 * float(_TAPER.sum())
"""The sum of the window of a face that is all visible."""


def visible_region(face: AlignedFace, occlusion: OcclusionMap) -> tuple[Pixels, Floats]:
    """The luminance (SIDE, SIDE), in the face frame's pixels, and a window of weights from 0 to 1 on it."""
    grey = cv2.cvtColor(face.head[_ON_HEAD], cv2.COLOR_RGB2GRAY)
    for wanted in (occlusion.hidden < 0.5, face.inside > 0.5, np.ones_like(face.inside)):
        # The edge of a cover, or of the photo, is sharp whatever the face is.
        inner = cv2.erode(wanted.astype(np.float32), _EDGE)
        window = cv2.GaussianBlur(inner, (3, 3), 0)[_ON_MASK] * _TAPER
        if 4 * window.sum() >= LEAST_VISIBLE * WHOLE_AREA:
            break
    return np.asarray(grey), np.asarray(cv2.resize(window, (SIDE, SIDE)))
