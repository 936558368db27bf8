"""Which parts of a face an occlusion mask hides."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean

import cv2
import numpy as np

from demiface import geometry
from demiface.geometry import MASK_SIDE, MASK_TO_FRAME
from demiface.types import CROP_SIDE, PARTS, FaceAnalysis, Floats, Mask, Occlusion, OcclusionMap

HIDDEN_SHARE = {"forehead": 0.2, "eyes": 1 / 3, "nose": 0.2, "mouth": 0.2}
"""A part counts as covered or unseen when this share of it is. For the eyes, one eye is enough. Their share
is higher, so that a mask that reaches the lower eyelid does not count."""

_X, _Y = geometry.transform_points(np.arange(MASK_SIDE)[:, None] * np.ones(2), MASK_TO_FRAME).T


def _ovals(shapes: Floats) -> Mask:
    """Masks (..., 64, 64) from rows (..., 4) of a centre's x and y, a half width and a half height."""
    x, y, half_width, half_height = np.moveaxis(shapes, -1, 0)[..., None, None]
    return ((_X - x) / half_width) ** 2 <= 1 - ((_Y[:, None] - y) / half_height) ** 2


FACE = _ovals(np.array([56, 68, 42, 52]))
_FACE_AREA = np.count_nonzero(FACE)
_NO_OUTLINE = np.empty((0, 0), bool)

ODDS, ODDS_AT_THE_EYES = 2.3, 6.5
"""Factors on the odds of a cover. The segmenter was trained on drawn covers, and is less sure of real ones,
especially of tinted lenses."""
_ODDS = (ODDS + (ODDS_AT_THE_EYES - ODDS) * np.exp(-(((_Y[:, None] - 50) / 10) ** 4))).astype(np.float32)


def with_odds(probabilities: Floats, factor: Floats) -> Floats:
    """The probabilities whose odds are `factor` times as high."""
    return probabilities * factor / (1 + probabilities * (factor - 1))


def calibrated(probabilities: Floats) -> Floats:
    """The segmenter's masks, with shape (faces, 64, 64), corrected for real covers."""
    return with_odds(probabilities, _ODDS)


def _trimmed(covered: Floats, uncalibrated: Floats) -> Floats:
    """Trim each cover to where the uncalibrated probability is at least half of its peak in that cover.

    Calibration helps to find a faint cover, but it would push the edge of an obvious one outwards.
    """
    count, regions = cv2.connectedComponents((covered > 0.5).astype(np.uint8))
    half_peaks = np.ones_like(covered)
    for region in range(1, count):
        own = regions == region
        half_peaks[own] = uncalibrated[own].max() / 2
    # Erosion gives the pixels around a cover the same half peak, so that the enlarged outline is smooth.
    return np.minimum(covered, 0.5 * uncalibrated / (cv2.erode(half_peaks, np.ones((3, 3))) + 1e-9))


def ovals_of(landmarks: Iterable[Floats]) -> Mask:
    """Masks (faces, 5, 64, 64) of the forehead, both eyes, the nose and the mouth, from frame landmarks."""
    return _ovals(np.array([_part_shapes(each) for each in landmarks]))


def _part_shapes(landmarks: Floats) -> list[tuple[float, ...]]:
    left, right, nose, left_corner, right_corner = landmarks.clip(8, 104)
    half_mouth = max(8, abs(right_corner[0] - left_corner[0]) / 2 + 1)
    return [
        (56, 28, 26, 9),
        (*left, 8, 4.5),
        (*right, 8, 4.5),
        (nose[0], nose[1] - 2, 10, 8),
        (*(left_corner + right_corner) / 2, half_mouth, 6),
    ]


def maps_of(found: Floats, inside: Floats, landmarks: Iterable[Floats]) -> list[OcclusionMap]:
    """Summarise the segmenter's probabilities of a cover. `found` and `inside` are (faces, 64, 64)."""
    covered = calibrated(found) * inside
    hidden, is_covered = np.maximum(covered, 1 - inside), covered > 0.5
    ovals = ovals_of(landmarks).astype(np.float32)
    masks = np.stack([hidden, is_covered, inside == 0], 1)
    shares = np.einsum("fmyx,foyx->fmo", masks, ovals) / ovals.sum((2, 3))[:, None]
    maps = []
    for face, (own, of_cover, of_outside) in enumerate(shares.tolist()):
        cover, fraction = np.zeros_like(covered[face]), 0.0
        if is_covered[face].any():
            cover = _trimmed(covered[face], found[face]) * FACE
            fraction = float(np.count_nonzero(cover > 0.5) / _FACE_AREA)
        parts, unseen = _hidden_parts(of_cover), _hidden_parts(of_outside)
        occlusion = Occlusion(any(part != "forehead" for part in parts), fraction, parts, unseen, _NO_OUTLINE)
        maps.append(OcclusionMap(hidden[face], cover, np.array(_by_part(own, fmean), np.float32), occlusion))
    return maps


def _by_part(shares: list[float], of_both_eyes: Callable[[list[float]], float]) -> list[float]:
    forehead, *eyes, nose, mouth = shares
    return [forehead, of_both_eyes(eyes), nose, mouth]


def _hidden_parts(shares: list[float]) -> tuple[str, ...]:
    by_part = zip(PARTS, _by_part(shares, max), strict=True)
    return tuple(part for part, share in by_part if share >= HIDDEN_SHARE[part])


def outlined(face: FaceAnalysis) -> Occlusion:
    """The face's occlusion with its outline, which only a picture needs."""
    to_mask = geometry.inverse(geometry.compose(MASK_TO_FRAME, face.aligned.to_crop))
    outline = geometry.warp(face.map.cover, to_mask, (CROP_SIDE, CROP_SIDE)) > 0.5
    return replace(face.map.occlusion, outline=outline)
