"""Alignments that are wrong in the way that a detector's are."""

import numpy as np

from demiface import geometry
from demiface.types import Floats


def jitter(rng: np.random.Generator, amount: float) -> Floats:
    """A map of the face frame onto itself that errs as a detector does; `amount` 1 is a bad miss."""
    angle, size, stretch, shear = rng.normal(0, [0.15 * amount, 0.12 * amount, 0.04 * amount, 0.03 * amount])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = np.exp(size) * turn @ [[1 + stretch, shear], [0, 1 - stretch]]
    centre = np.array([56.0, 70.0])
    return np.c_[linear, centre - linear @ centre + rng.normal(0, 7 * amount, 2)]


def viewpoint(rng: np.random.Generator, amount: float, landmarks: Floats) -> tuple[Floats, Floats]:
    """A jittered and perhaps mirrored map from the frame to a crop, and the landmarks in that frame."""
    to_crop = geometry.compose(jitter(rng, amount), geometry.FRAME_TO_CROP)
    if rng.random() < 0.5:
        to_crop = geometry.compose(geometry.mirroring(geometry.FRAME_SIDE), to_crop)
        landmarks = landmarks[geometry.MIRRORED_LANDMARKS]
    return to_crop, geometry.transform_points(landmarks, geometry.inverse(to_crop))
