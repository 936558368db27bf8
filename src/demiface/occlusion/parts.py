"""Which parts of a face an occlusion mask hides."""

from collections.abc import Callable

import cv2
import numpy as np

from demiface import geometry
from demiface.geometry import MASK_SIDE, MASK_TO_FRAME
from demiface.types import CROP_SIDE, PARTS, AlignedFace, Floats, Mask, Occlusion

HIDDEN_SHARE = {"forehead": 0.2, "eyes": 1 / 3, "nose": 0.2, "mouth": 0.2}
"""A part counts as covered or unseen when this share of it is. For the eyes, one eye is enough. Their share
is higher, so that a mask that reaches the lower eyelid does not count."""

_X, _Y = geometry.transform_points(np.arange(MASK_SIDE)[:, None] * np.ones(2), MASK_TO_FRAME).T


def _oval(centre: Floats | tuple[float, float], half_width: float, half_height: float) -> Mask:
    return ((_X - centre[0]) / half_width) ** 2 <= 1 - ((_Y[:, None] - centre[1]) / half_height) ** 2


FACE = _oval((56, 68), 42, 52)
_FOREHEAD = _oval((56, 28), 26, 9)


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


def _outlined(covered: Floats, uncalibrated: Floats) -> Floats:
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


def regions(landmarks: Floats) -> dict[str, list[Mask]]:
    """Where each part lies on the mask, given the landmarks in the face frame."""
    left, right, nose, left_corner, right_corner = landmarks.clip(8, 104)
    half_mouth = max(8, abs(right_corner[0] - left_corner[0]) / 2 + 1)
    return {
        "forehead": [_FOREHEAD],
        "eyes": [_oval(left, 8, 4.5), _oval(right, 8, 4.5)],
        "nose": [_oval((nose[0], nose[1] - 2), 10, 8)],
        "mouth": [_oval((left_corner + right_corner) / 2, half_mouth, 6)],
    }


class Parts:
    """Measures masks (64, 64) against the parts of one face."""

    def __init__(self, landmarks: Floats) -> None:
        areas = np.array([area for own in regions(landmarks).values() for area in own], np.float32)
        self._areas = areas.reshape(len(areas), -1) / areas.sum((1, 2))[:, None]

    def shares(
        self, mask: Floats | Mask, of_both_eyes: Callable[[list[float]], float] = max
    ) -> dict[str, float]:
        """The mean of the mask over each part. `of_both_eyes` combines the two eyes' values."""
        forehead, *eyes, nose, mouth = (self._areas @ mask.ravel()).tolist()
        return dict(zip(PARTS, (forehead, of_both_eyes(eyes), nose, mouth), strict=True))

    def judged(self, covered: Floats, uncalibrated: Floats, face: AlignedFace) -> Occlusion:
        """Summarise the probabilities (64, 64) of a cover, which are given after and before calibration."""
        parts, unseen = (
            tuple(part for part, share in self.shares(mask).items() if share >= HIDDEN_SHARE[part])
            for mask in (covered > 0.5, face.inside == 0)
        )
        fraction, outline = 0.0, np.zeros((CROP_SIDE, CROP_SIDE), bool)
        if (covered[FACE] > 0.5).any():
            on_face = (_outlined(covered, uncalibrated) * FACE).astype(np.float32)
            fraction = float(np.count_nonzero(on_face > 0.5) / np.count_nonzero(FACE))
            to_mask = geometry.inverse(geometry.compose(MASK_TO_FRAME, face.to_crop))
            outline = geometry.warp(on_face, to_mask, (CROP_SIDE, CROP_SIDE)) > 0.5
        return Occlusion(any(part != "forehead" for part in parts), fraction, parts, unseen, outline)
