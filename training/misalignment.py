"""Alignments that are wrong in the way that a detector's are."""

import numpy as np

from demiface import geometry
from demiface.types import Floats

_MIDDLE = np.array([56.0, 70.0])


def jitters(rng: np.random.Generator, amounts: Floats, tilts: Floats | float = 0) -> Floats:
    """Maps (n, 2, 3) of the face frame onto itself. An amount of 1 is a bad miss; `tilts` add radians."""
    angle, size, stretch, shear = rng.normal(0, [0.15, 0.13, 0.025, 0.02], (len(amounts), 4)).T * amounts
    cos, sin = np.cos(angle + tilts), np.sin(angle + tilts)
    turn = np.array([[cos, -sin], [sin, cos]]) * np.exp(size)
    linear = np.einsum("ijn,jkn->nik", turn, [[1 + stretch, shear], [0 * shear, 1 - stretch]])
    shift = _MIDDLE - linear @ _MIDDLE + rng.normal(0, 7, (len(amounts), 2)) * amounts[:, None]
    return np.concatenate([linear, shift[..., None]], axis=2)


def misaligned(rng: np.random.Generator, amount: float, landmarks: Floats) -> Floats:
    """From a jittered face frame to the image that these landmarks are in."""
    return geometry.compose(jitters(rng, np.array([amount]))[0], geometry.frame_on(landmarks))


def astray(rng: np.random.Generator, amount: float, landmarks: Floats) -> Floats:
    """The landmarks, all moved by one random jitter."""
    in_frame = geometry.transform_points(landmarks, geometry.inverse(geometry.frame_on(landmarks)))
    return geometry.transform_points(in_frame, misaligned(rng, amount, landmarks))
