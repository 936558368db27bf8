"""The faces of one camera's frames, found at a fraction of a photo's cost."""

import math
from dataclasses import replace

import numpy as np

from demiface.detection import Finder
from demiface.detection.scanning import area, same_face, same_landmarks
from demiface.types import Face, Pixels

NEAR, FAR = (1 / 12, 300_000), (1 / 24, 1_000_000)
"""Of each scan: the smallest face as a share of the frame's mean side, and the most pixels to scan."""
FAR_EVERY = 2
LEAST_WIDTH = 28
"""A narrower face is too small for the quality gate."""
SURELY_FOLLOWED = 0.95
MOST_FACES = 16


class FrameDetector:
    """Scans for near faces, and in every other frame for far or well-covered ones. The aligner fills in."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._previous: list[Face] = []
        self._frames = 0

    def __call__(self, pixels: Pixels) -> list[Face]:
        """The faces of the next RGB frame (height, width, 3), the largest first."""
        height, width = pixels.shape[:2]
        if min(height, width) < LEAST_WIDTH:
            return []
        share, most_pixels = NEAR if self._frames % FAR_EVERY else FAR
        self._frames += 1
        share = max(share, self._finder.detector.reach.smallest / math.sqrt(most_pixels))
        faces = self._finder.in_frame(pixels, max(LEAST_WIDTH, share * math.sqrt(height * width)))
        for before in self._previous:
            if any(same_face(before, face) for face in faces):
                continue
            moved = self._finder.follow(pixels, before)
            if moved and moved.confidence > SURELY_FOLLOWED:
                left, top, right, bottom = np.clip(moved.box, 0, (width, height) * 2).tolist()
                moved = replace(moved, box=(left, top, right, bottom))
                if area(moved.box) and not any(same_landmarks(moved, face) for face in faces):
                    faces.append(moved)
        self._previous = sorted(faces, key=lambda face: -area(face.box))[:MOST_FACES]
        return self._previous
