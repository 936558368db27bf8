"""A photo resized, padded or turned for a detector, and the way back from what the detector finds."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from demiface import geometry
from demiface.types import Box, Face, Floats, Pixels

SAME_FACE_OVERLAP = 0.5
SUPPRESSION_OVERLAP = 0.3


def resized(pixels: Pixels, factor: float) -> Pixels:
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    # Averaging areas is quick only for a halving, so sample at two or four times the size, and halve that.
    for times in (4, 2, 1):
        if times == 1 or factor * times < 1:
            pixels = np.asarray(cv2.resize(pixels, [side * times for side in size]))
    return pixels


@dataclass(frozen=True)
class Scan:
    pixels: Pixels
    to_photo: Floats
    photo_size: tuple[int, int]

    @classmethod
    def of(cls, pixels: Pixels, photo_size: tuple[int, int] | None = None, margin: int = 0) -> Scan:
        """`pixels` show the whole photo, at any size."""
        photo_size = photo_size or (pixels.shape[1], pixels.shape[0])
        factor = np.array(photo_size) / pixels.shape[1::-1]
        padded = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        return cls(np.asarray(padded), np.c_[np.diag(factor), (0.5 - margin) * factor - 0.5], photo_size)

    def turned(self, degrees: float) -> Scan:
        height, width = self.pixels.shape[:2]
        to_scan = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), np.float64)
        pixels = geometry.warp(self.pixels, to_scan, (width, height))
        return Scan(pixels, geometry.compose(to_scan, self.to_photo), self.photo_size)

    def faces(self, boxes: Floats, landmarks: Floats, confidences: Floats) -> list[Face]:
        """What was found on this scan, in the photo's pixels. Boxes are cut to the photo."""
        centres = geometry.transform_points((boxes[:, :2] + boxes[:, 2:]) / 2, self.to_photo)
        halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*self.to_photo[:, :2])
        corners = np.clip(np.c_[centres - halves, centres + halves], 0, self.photo_size * 2)
        return [
            Face(
                (left, top, right, bottom),
                geometry.transform_points(points, self.to_photo),
                float(confidence),
            )
            for (left, top, right, bottom), points, confidence in zip(
                np.round(corners).astype(int).tolist(), landmarks, confidences, strict=True
            )
            if right > left and bottom > top and np.ptp(points, axis=0).min() > 0
        ]


def distinct(boxes: Floats, confidences: Floats) -> list[int]:
    """Non-maximum suppression: the rows of boxes (n, 4) that overlap no better one, the best first."""
    areas, rest, kept = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1), np.argsort(-confidences), []
    while len(rest):
        best, rest = rest[0], rest[1:]
        kept.append(int(best))
        sides = np.minimum(boxes[rest, 2:], boxes[best, 2:]) - np.maximum(boxes[rest, :2], boxes[best, :2])
        common = np.prod(np.maximum(sides, 0), axis=1)
        rest = rest[common <= SUPPRESSION_OVERLAP * (areas[rest] + areas[best] - common)]
    return kept


def area(box: Box) -> int:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def same_face(one: Face, other: Face) -> bool:
    """Whether most of the smaller box lies in the larger."""
    a, b = one.box, other.box
    common = (max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))
    return area(common) >= SAME_FACE_OVERLAP * min(area(a), area(b))


def same_landmarks(one: Face, other: Face) -> bool:
    """Whether the faces' noses are nearer than two heads can be."""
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
