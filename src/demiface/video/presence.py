"""Whether a tracked face is a person in the room: its liveness, and whether it moves at all."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from demiface import geometry
from demiface.liveness import Liveness
from demiface.types import AlignedFace, Face, Floats, Pixels
from demiface.video.samples import DIFFERENT, FaceSample

WITNESSES = 5
"""The last so many frames that showed the face to be live (the witnesses) must show the named person."""
MOVED = 0.08
"""A face has moved if its eyes have shifted by this share of the distance between them."""
STILL_SECONDS = 3.0
"""A face that has not moved for this long may be a portrait on the wall."""


class Presence:
    """`has_been_live` means that some face in this track was live. `confirm` also checks whose it was."""

    def __init__(self) -> None:
        self._eyes: Floats | None = None
        self._seen = self._moved = -math.inf
        self._recent: deque[FaceSample] = deque(maxlen=WITNESSES)
        self._liveness = Liveness()
        self._witnesses: list[FaceSample] = []

    @property
    def has_been_live(self) -> bool:
        return bool(self._witnesses)

    @property
    def is_still(self) -> bool:
        return self._seen - self._moved >= STILL_SECONDS

    def note_place(self, face: Face, seconds: float) -> None:
        eyes, self._seen = face.landmarks[:2], seconds
        shift = math.inf if self._eyes is None else np.linalg.norm((eyes - self._eyes).mean(0))
        if shift > MOVED * np.linalg.norm(eyes[1] - eyes[0]):
            self._eyes, self._moved = eyes, seconds

    def examine(self, pixels: Pixels, face: Face, seconds: float, sample: FaceSample | None) -> None:
        """Add a frame to the evidence. `sample` is None if the face looked unchanged and was not embedded."""
        hidden = None
        if sample:
            self._recent.append(sample)
            face, hidden = refined(face, sample.face.analysis.aligned), sample.face.analysis.map.hidden
        was_live = self._liveness.is_live
        if self._liveness.add(seconds, pixels, face, hidden) and not was_live:
            self._witnesses = list(self._recent)

    def confirm(self, frames: Sequence[FaceSample]) -> bool:
        """Whether the face is live now and is the person in `frames`. If not that person, start again."""
        if not _are_all_linked(self._witnesses, frames):
            self.start_again()
        return self.has_been_live and bool(self._liveness.is_live)

    def start_again(self) -> None:
        self._liveness, self._witnesses = Liveness(), []


def refined(face: Face, aligned: AlignedFace) -> Face:
    """The face with the aligner's landmarks, which measure a covered face's turn better."""
    return replace(face, landmarks=geometry.landmarks_in_photo(aligned))


def _are_all_linked(witnesses: Sequence[FaceSample], frames: Sequence[FaceSample]) -> bool:
    """Whether each witness resembles one of the frames, directly or through other witnesses."""
    others = [one for one in witnesses if max(map(one.similarity, frames)) < DIFFERENT]
    linked = [one for one in witnesses if one not in others]
    return not others or (bool(linked) and _are_all_linked(others, linked))
