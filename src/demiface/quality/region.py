"""The pixels on which quality is judged: the middle of the face, without what is hidden."""

from dataclasses import dataclass

import cv2
import numpy as np

from demiface.geometry import HEAD_SIDE, MASK_SIDE
from demiface.types import AlignedFace, Floats, Mask, OcclusionMap, Pixels

SIDE = 96
LEAST_VISIBLE = 0.12
"""If a smaller share is visible, covered pixels count too. A very poor face is often taken for a cover."""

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
_UPPER = np.clip((SIDE / 2 + 4 - np.arange(SIDE, dtype=np.float32)) / 8, 0, 1)[:, None]


@dataclass(frozen=True, eq=False)
class Region:
    """Every array is (SIDE, SIDE), in the face frame's pixels.

    `window` holds weights from 0 to 1 for the visible face. `halves` holds such weights for the upper and the
    lower face, including covers. `certainty` is the square root of the visible share. Peaks in a spectrum are
    multiplied by it, because chance makes higher peaks in a smaller sample.
    """

    grey: Pixels
    laplacian: Floats
    window: Floats
    halves: tuple[Floats, Floats]
    certainty: float


def region_of(face: AlignedFace, occlusion: OcclusionMap) -> Region:
    grey = np.asarray(cv2.cvtColor(face.head[_ON_HEAD], cv2.COLOR_RGB2GRAY), np.uint8)
    visible = _window(occlusion.hidden < 0.5)
    in_photo = _WHOLE if face.inside.all() else _window(face.inside > 0.5)
    window = next(each for each in (visible, in_photo, _WHOLE) if each.sum() >= LEAST_VISIBLE * _WHOLE_AREA)
    return Region(
        grey=grey,
        laplacian=np.asarray(cv2.Laplacian(grey, cv2.CV_32F), np.float32),
        window=window,
        halves=(in_photo * _UPPER, in_photo * (1 - _UPPER)),
        certainty=float(np.sqrt(window.sum() / _WHOLE_AREA)),
    )


def _window(wanted: Mask) -> Floats:
    """Smooth weights (SIDE, SIDE) for the wanted pixels of a (64, 64) mask."""
    # Stay clear of the edge of a cover or of the photo, which is sharp even if the face is blurred.
    inner = cv2.erode(wanted.astype(np.float32), _EDGE)
    return np.asarray(cv2.resize(cv2.GaussianBlur(inner, (3, 3), 0)[_ON_MASK] * _TAPER, (SIDE, SIDE)))


_WHOLE = _window(np.ones((MASK_SIDE, MASK_SIDE), bool))
_WHOLE_AREA = _WHOLE.sum()
