"""Which way up a camera is mounted, learnt from the faces that it sees.

A detector misses many faces that lie on their side, above all covered ones. A photo is simply scanned at
all four quarter turns, but for a camera that would make every frame cost four times as much.
"""

import numpy as np

from demiface import geometry
from demiface.detection import Finder
from demiface.detection.aligner import CERTAIN
from demiface.detection.boxes import moved, quarter_turns_of
from demiface.types import Face, Pixels
from demiface.video.detector import FrameDetector

TURNS = range(4)
MEMORY = 0.9
"""Each new vote multiplies the older ones by this. Seven frames in a row then outvote a settled turn."""
SETTLED_VOTES = 2.0
"""A quarter turn is settled once it has more votes than this."""
SEARCH_EVERY, SETTLED_SEARCH_EVERY = 2, 25
"""Frames without an upright face between two scans at every turn, before and after the turn is settled."""


class UprightDetector:
    """Rotates each frame by the quarter turn that has lately given upright faces, and scans it."""

    def __init__(self, finder: Finder) -> None:
        self._detectors = [FrameDetector(finder) for _ in TURNS]
        self._votes = np.zeros(len(TURNS))
        self._last_turn = self._frames_without = 0

    def __call__(self, pixels: Pixels) -> list[Face]:
        """The faces of the next RGB frame, the largest first. Their boxes are in the frame as given."""
        usual = int(self._votes.argmax())
        faces = self._scan(pixels, usual)
        if usual in (seen := _turns_of(faces)):
            self._vote(usual)
            return faces
        self._frames_without += 1
        pause = SETTLED_SEARCH_EVERY if self._votes.max() > SETTLED_VOTES else SEARCH_EVERY
        if self._frames_without == 1:
            seen.add(self._last_turn)
        for turn in sorted(set(TURNS if self._frames_without % pause == 0 else seen) - {usual}):
            if turn in _turns_of(found := self._scan(pixels, turn)):
                self._vote(turn)
                return found
        return faces

    def _scan(self, pixels: Pixels, turn: int) -> list[Face]:
        turned, back = geometry.turned_upright(pixels, turn)
        faces = self._detectors[turn](turned)
        return [moved(face, back) for face in faces] if turn else faces

    def _vote(self, turn: int) -> None:
        self._votes *= MEMORY
        self._votes[turn] += 1
        self._last_turn, self._frames_without = turn, 0


def _turns_of(faces: list[Face]) -> set[int]:
    """The quarter turns that set these faces upright. Doubtful faces may be upside-down foreheads."""
    return {quarter_turns_of(face.landmarks) for face in faces if face.confidence > CERTAIN}
