"""The sizes and positions of found faces. A box is left, top, right and bottom, in pixels."""

import math

import numpy as np

from demiface import geometry
from demiface.types import Face, Floats

SAME_FACE_OVERLAP = 0.5


def off_centre(face: Face, photo_size: tuple[int, int]) -> float:
    """The distance in pixels from the middle of the face's box to the middle of the photo."""
    left, top, right, bottom = face.box
    return math.hypot(left + right - photo_size[0], top + bottom - photo_size[1]) / 2


def same_face(one: Face, other: Face) -> bool:
    """Whether most of the smaller box lies in the larger."""
    smaller = min(geometry.area(one.box), geometry.area(other.box))
    return geometry.shared_area(one.box, other.box) >= SAME_FACE_OVERLAP * smaller


def same_landmarks(one: Face, other: Face) -> bool:
    """Whether the two noses are too close together to belong to different heads."""
    return (
        math.dist(one.landmarks[2], other.landmarks[2]) < math.dist(one.landmarks[0], one.landmarks[1]) * 0.75
    )


def box_on(landmarks: Floats) -> Floats:
    """Where the HOG detector would put its box around these landmarks."""
    to_photo = geometry.frame_on(landmarks)
    centre, half = (
        geometry.transform_points(np.array([56.0, 70.0]), to_photo),
        45 * geometry.scale_of(to_photo),
    )
    return np.r_[centre - half, centre + half]


def width_of(face: Face) -> float:
    """The side of the face frame, in the photo's pixels. It varies far less than a detector's box."""
    return geometry.FRAME_SIDE * geometry.scale_of(geometry.frame_on(face.landmarks))


def moved(face: Face, mapping: Floats) -> Face:
    """The face after a rotation, scaling and shift. Its box stays parallel to the axes."""
    corners = np.reshape(face.box, (2, 2)) - 0.5
    centre = geometry.transform_points(corners.mean(0), mapping) + 0.5
    half = (corners[1] - corners[0]) / 2 * geometry.scale_of(mapping)
    half = half[::-1] if abs(mapping[1, 0]) > abs(mapping[0, 0]) else half
    left, top, right, bottom = np.round([centre - half, centre + half]).astype(int).ravel().tolist()
    return Face(
        (left, top, right, bottom), geometry.transform_points(face.landmarks, mapping), face.confidence
    )


def quarter_turns_of(landmarks: Floats) -> int:
    """How many quarter turns anticlockwise would set the face most nearly upright."""
    to_photo = geometry.frame_on(landmarks)
    return round(math.atan2(to_photo[1, 0], to_photo[0, 0]) / (math.pi / 2)) % 4
