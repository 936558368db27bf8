"""Scans: copies of a photo that are resized, padded or rotated for a detector."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from demiface import geometry
from demiface.types import Face, Floats, Pixels

TILTS = (30, -30)


@dataclass(frozen=True)
class Reach:
    """The scales at which a detector is run.

    The detector reliably finds faces that are at least `smallest` pixels wide in a scan. A glance is a small
    scan for large faces, with the area of a square that is `glance` pixels wide. A close look is a large scan
    for small faces. It is `close` times the photo's size, but has at most `most_pixels`.
    """

    glance: int
    smallest: int
    close: float
    most_pixels: int


def resized(pixels: Pixels, factor: float) -> Pixels:
    size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
    # OpenCV's area averaging is slow except for halving. So sample at 4 or 2 times the size, and then halve.
    for times in (4, 2, 1):
        if times == 1 or factor * times < 1:
            pixels = np.asarray(cv2.resize(pixels, [side * times for side in size]))
    return pixels


@dataclass(frozen=True)
class Scan:
    """The `pixels` for a detector, the map from them to the photo, and the photo's width and height."""

    pixels: Pixels
    to_photo: Floats
    photo_size: tuple[int, int]

    @classmethod
    def of(cls, pixels: Pixels, photo_size: tuple[int, int] | None = None, margin: int = 0) -> Scan:
        """A scan of `pixels`, which show the whole photo at any size, with a black `margin` around them."""
        photo_size = photo_size or (pixels.shape[1], pixels.shape[0])
        factor = np.array(photo_size) / pixels.shape[1::-1]
        padded = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        return cls(np.asarray(padded), geometry.stretching(factor, (0.5 - margin) * factor - 0.5), photo_size)

    def turned(self, degrees: float) -> Scan:
        height, width = self.pixels.shape[:2]
        to_scan = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), np.float64)
        pixels = geometry.warp(self.pixels, to_scan, (width, height))
        return Scan(pixels, geometry.compose(to_scan, self.to_photo), self.photo_size)

    def faces(self, boxes: Floats, landmarks: Floats, confidences: Floats) -> list[Face]:
        """Map boxes (n, 4) and landmarks (n, 5, 2) from this scan to the photo, and clip the boxes to it."""
        centres = geometry.transform_points((boxes[:, :2] + boxes[:, 2:]) / 2, self.to_photo)
        halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*self.to_photo[:, :2])
        corners = np.concatenate([centres - halves, centres + halves], axis=1).clip(0, self.photo_size * 2)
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


class Pyramid:
    """The scans of one photo, each made when it is asked for."""

    def __init__(self, pixels: Pixels, reach: Reach, reduction: int = 1) -> None:
        self._pixels, self._reach, self._margin = pixels, reach, reach.glance // 10
        self.size = width, height = pixels.shape[1], pixels.shape[0]
        # The glance of a long, thin photo is made smaller, or its margins would make it huge.
        self._glance_factor = reach.glance / max(math.sqrt(width * height), max(self.size) / 2)
        # Enlarging more than this shows a detector nothing new.
        close = reach.close * min(reduction, 2)
        # A long, thin photo is mostly margin, so solve (width·f + border)(height·f + border) = most_pixels.
        border = 2 * self._margin + 1
        square, linear = width * height, (width + height) * border
        root = math.sqrt(linear**2 + 4 * square * (reach.most_pixels - border**2))
        self._close_factor = min(close, (root - linear) / (2 * square))

    def glance(self) -> Scan:
        return Scan.of(self._small, self.size, self._margin)

    def middle(self, distance: float) -> list[Scan]:
        """A close look for the small faces whose centres lie within this distance of the photo's."""
        if self._close_factor <= self._glance_factor:
            return []
        size = np.array(self.size)
        reach = distance + self._reach.smallest / self._glance_factor / 2
        start, end = np.clip([size / 2 - reach, size / 2 + reach], 0, size).astype(int)
        window = self._pixels[start[1] : end[1], start[0] : end[0]]
        scan = Scan.of(resized(window, self._close_factor), (window.shape[1], window.shape[0]))
        return [Scan(scan.pixels, geometry.compose(scan.to_photo, np.c_[np.eye(2), start]), self.size)]

    def attempts(self, glanced: bool) -> Iterator[list[Scan]]:
        """Lists of scans to try in turn until one finds a face. With `glanced`, the glance is left out."""
        closer = self._close_factor / self._glance_factor
        # A close look that is not much larger finds the large faces too.
        first = [] if glanced or 1 < closer <= 2 else [self.glance()]
        if closer > 1:
            first.append(Scan.of(resized(self._pixels, self._close_factor), self.size, self._margin))
        yield first
        # A face that fills the photo needs a wider margin, and a tilted face needs a rotated scan.
        for factor in (0.65, 0.42):
            yield [Scan.of(resized(self._small, factor), self.size, 3 * self._margin)]
        yield [Scan.of(self._small, self.size, 2 * self._margin).turned(tilt) for tilt in TILTS]

    @cached_property
    def _small(self) -> Pixels:
        return resized(self._pixels, self._glance_factor)
