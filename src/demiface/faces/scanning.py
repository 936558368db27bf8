"""A photo resized and padded for a detector, and the way back from what the detector finds."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from demiface import geometry
from demiface.types import Box, Face, Floats, Pixels

SAME_FACE_OVERLAP = 0.5


@dataclass(frozen=True)
class Scan:
    pixels: Pixels
    margin: int
    photo_size: tuple[int, int]

    @classmethod
    def of(cls, pixels: Pixels, factor: float, margin: int) -> Scan:
        return cls(pixels, 0, (pixels.shape[1], pixels.shape[0])).reduced(factor, margin)

    @property
    def _inside(self) -> Pixels:
        height, width = self.pixels.shape[:2]
        return self.pixels[self.margin : height - self.margin, self.margin : width - self.margin]

    @property
    def to_photo(self) -> Floats:
        factor = np.array(self.photo_size) / self._inside.shape[1::-1]
        return np.c_[np.diag(factor), (0.5 - self.margin) * factor - 0.5]

    def reduced(self, factor: float, margin: int) -> Scan:
        size = [max(1, round(side * factor)) for side in self._inside.shape[1::-1]]
        resized = cv2.resize(
            self._inside, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
        )
        padded = cv2.copyMakeBorder(resized, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        return Scan(np.asarray(padded), margin, self.photo_size)


def faces_from(scan: Scan, boxes: Floats, landmarks: Floats, confidences: Floats) -> list[Face]:
    """What was found on a scan, in the photo's pixels. Boxes are cut to the photo."""
    to_photo = scan.to_photo
    corners = np.clip(geometry.moved(boxes.reshape(-1, 2, 2), to_photo), 0, scan.photo_size)
    return [
        Face((left, top, right, bottom), geometry.moved(points, to_photo), float(confidence))
        for (left, top, right, bottom), points, confidence in zip(
            np.round(corners).astype(int).reshape(-1, 4).tolist(), landmarks, confidences, strict=True
        )
        if right > left and bottom > top
    ]


def area(box: Box) -> int:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def overlap(one: Box, other: Box) -> float:
    """The share of the smaller box that lies in the larger."""
    common = (max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3]))
    return area(common) / min(area(one), area(other))


def distinct(faces: list[Face]) -> list[Face]:
    """Without any face that an earlier one already stands for."""
    kept: list[Face] = []
    for face in faces:
        if all(overlap(face.box, other.box) < SAME_FACE_OVERLAP for other in kept):
            kept.append(face)
    return kept
