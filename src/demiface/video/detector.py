"""The faces of one camera's frames, found at a fraction of a photo's cost."""

import math
from dataclasses import replace

import cv2
import numpy as np

from demiface.detection import Finder
from demiface.detection.aligner import CERTAIN
from demiface.detection.boxes import same_face, same_landmarks
from demiface.geometry import area
from demiface.types import Box, Face, Pixels

NEAR, FAR = (1 / 12, 300_000), (1 / 24, 1_000_000)
"""For each kind of scan: the smallest face as a share of the frame's mean side, and the most pixels."""
FAR_EVERY, WHOLE_EVERY = 2, 10
"""Frames from one FAR scan to the next, and from one scan of the whole frame to the next."""
LEAST_WIDTH = 28
"""A narrower face is too small for the quality gate."""
CELLS = 64, 36
"""The columns and rows of the grid in which changes are looked for."""
CHANGE = 6
"""Grey levels by which a cell's mean must change, for the scan to include it."""
MARGIN = 0.05
"""The margin around the scanned region, as a share of the frame's mean side."""
SURELY_FOLLOWED = 0.95
"""The confidence that the aligner needs to keep following a face that the scan has missed."""
UNCONFIRMED = 0.0
"""The confidence of a face that the scan has missed, and that the aligner follows without being certain."""
MOST_FACES = 16


class FrameDetector:
    """Scans where the picture has changed or a face was, and now and then the whole frame.

    Every second scan is fine enough for far or well-covered faces. In between, the aligner follows them.
    """

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._previous: list[Face] = []
        self._size = 0, 0
        self._cells: np.ndarray = np.zeros(CELLS[::-1], np.uint8)
        self._frames = 0

    def __call__(self, pixels: Pixels) -> list[Face]:
        """The faces of the next RGB frame (height, width, 3), the largest first."""
        if (size := (pixels.shape[1], pixels.shape[0])) != self._size:
            self._size, self._frames, self._previous = size, 0, []
        if min(size) < LEAST_WIDTH:
            return []
        faces = self._scanned(pixels)
        for before in self._previous:
            if any(same_face(before, face) for face in faces):
                continue
            moved = self._finder.follow(pixels, before)
            if moved and moved.confidence > SURELY_FOLLOWED:
                confidence = moved.confidence if moved.confidence > CERTAIN else UNCONFIRMED
                moved = replace(moved, box=self._inside(np.array(moved.box)), confidence=confidence)
                if area(moved.box) and not any(same_landmarks(moved, face) for face in faces):
                    faces.append(moved)
        self._previous = sorted(faces, key=lambda face: -area(face.box))[:MOST_FACES]
        self._frames += 1
        return self._previous

    def _scanned(self, pixels: Pixels) -> list[Face]:
        side, is_far = math.sqrt(math.prod(self._size)), self._frames % FAR_EVERY == 0
        sparse = cv2.resize(pixels, (4 * CELLS[0], 4 * CELLS[1]), interpolation=cv2.INTER_NEAREST)
        cells = np.asarray(
            cv2.resize(cv2.cvtColor(sparse, cv2.COLOR_RGB2GRAY), CELLS, interpolation=cv2.INTER_AREA)
        )
        boxes = [face.box for face in self._previous]
        if self._frames % WHOLE_EVERY == 0:
            boxes.append((0, 0, *self._size))
        elif (changed := cv2.absdiff(cells, self._cells) > CHANGE).any():
            x, y, width, height = cv2.boundingRect(changed.astype(np.uint8))
            boxes.append(
                self._inside(np.array([x, y, x + width, y + height]) * (self._size * 2) / (CELLS * 2))
            )
        if is_far:
            self._cells = cells
        if not boxes:
            return []
        corners = np.r_[np.min(boxes, 0)[:2] - MARGIN * side, np.max(boxes, 0)[2:] + MARGIN * side]
        left, top, right, bottom = self._inside(corners)
        share, most_pixels = FAR if is_far else NEAR
        share = max(share, self._finder.detector.reach.smallest / math.sqrt(most_pixels))
        found = self._finder.in_frame(pixels[top:bottom, left:right], max(LEAST_WIDTH, share * side))
        return [
            replace(
                face,
                box=self._inside(np.add(face.box, (left, top) * 2)),
                landmarks=np.add(face.landmarks, (left, top)),
            )
            for face in found
        ]

    def _inside(self, corners: np.ndarray) -> Box:
        left, top, right, bottom = np.clip(corners, 0, self._size * 2).astype(int).tolist()
        return left, top, right, bottom
