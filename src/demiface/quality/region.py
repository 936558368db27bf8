"""The pixels on which quality is judged: the middle of the face, without what is hidden."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from demiface.geometry import HEAD_SIDE, MASK_SIDE
from demiface.types import AlignedFace, Floats, Mask, OcclusionMap, Pixels

SIDE = 96
LEAST_VISIBLE = 0.12
"""If a smaller share is visible, covered pixels count too. A very poor face is often taken for a cover."""
VISIBLE, HALVES = 0, slice(1, 3)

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
_SHARES = np.array([np.ones_like(_UPPER), _UPPER, 1 - _UPPER])


@dataclass(frozen=True, eq=False)
class Regions:
    """Several faces, which are measured together. Each picture is (SIDE, SIDE), in the face frame's pixels.

    `windows` (faces, 3, SIDE, SIDE) holds weights from 0 to 1. The first is for the VISIBLE face, and the two
    HALVES are for the upper and the lower face, including covers. `certainty` (faces,) is the square root of
    the visible share. Peaks in a spectrum are multiplied by it, as chance makes higher peaks in fewer pixels.
    """

    grey: Pixels
    laplacian: Floats
    windows: Floats
    certainty: Floats


def regions_of(faces: Sequence[AlignedFace], maps: Sequence[OcclusionMap]) -> Regions:
    greys = [cv2.cvtColor(face.head[_ON_HEAD], cv2.COLOR_RGB2GRAY) for face in faces]
    visible = _windows(np.array([each.hidden for each in maps]) < 0.5)
    in_photo = _windows(np.array([face.inside for face in faces]) > 0.5)
    for fallback in in_photo, _WHOLE:
        is_enough = visible.sum((1, 2), keepdims=True) >= LEAST_VISIBLE * _WHOLE_AREA
        if not is_enough.all():
            visible = np.where(is_enough, visible, fallback)
    return Regions(
        grey=np.array(greys),
        laplacian=np.array([cv2.Laplacian(grey, cv2.CV_32F) for grey in greys]),
        windows=np.stack([visible, in_photo, in_photo], 1) * _SHARES,
        certainty=np.sqrt(visible.sum((1, 2)) / _WHOLE_AREA),
    )


def local_means(values: Floats, side: int) -> Floats:
    """The mean of the square around each value, for pictures with shape (..., height, width)."""
    means = np.empty_like(values)
    for place in np.ndindex(values.shape[:-2]):
        cv2.blur(values[place], (side, side), means[place])
    return means


def _windows(masks: Mask) -> Floats:
    return np.array([_WHOLE if mask.all() else _window(mask) for mask in masks])


def _window(wanted: Mask) -> Floats:
    """Smooth weights (SIDE, SIDE) for the wanted pixels of a (64, 64) mask."""
    # Stay clear of the edge of a cover or of the photo, which is sharp even if the face is blurred.
    inner = cv2.erode(wanted.astype(np.float32), _EDGE)
    return np.asarray(cv2.resize(cv2.GaussianBlur(inner, (3, 3), 0)[_ON_MASK] * _TAPER, (SIDE, SIDE)))


_WHOLE = _window(np.ones((MASK_SIDE, MASK_SIDE), bool))
_WHOLE_AREA = _WHOLE.sum()
