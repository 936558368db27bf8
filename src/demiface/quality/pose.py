"""Measures of a face's size, turn and shape, from the aligner."""

import math

from demiface import geometry
from demiface.types import AlignedFace

NOSE_DEPTH = 0.5
"""How far the nose's tip lies in front of the eyes and mouth, in eye distances."""


def measures(face: AlignedFace) -> dict[str, float]:
    """`eye_distance` (the photo's pixels, as if frontal), `yaw` (degrees to the right) and `distortion`."""
    to_photo = geometry.compose(face.to_crop, face.crop.to_photo)
    left_eye, right_eye, nose, left_corner, right_corner = face.landmarks[:, 0].tolist()
    # A turn moves the nose aside by depth × sin(yaw), and narrows the eyes by cos(yaw).
    aside = nose - (left_eye + right_eye + left_corner + right_corner) / 4
    return {
        "eye_distance": geometry.scale_of(to_photo) * geometry.FRAME_EYE_DISTANCE,
        "yaw": math.degrees(math.atan2(aside, NOSE_DEPTH * (right_eye - left_eye))),
        "distortion": float(face.distortion),
    }
