"""Finds the faces in a photo of any size and orientation. A detector proposes, and the aligner confirms."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from demiface import geometry
from demiface.detection.aligner import CERTAIN, Aligner
from demiface.detection.boxes import (
    box_on,
    moved,
    off_centre,
    quarter_turns_of,
    same_face,
    same_landmarks,
)
from demiface.detection.ghosts import without_ghosts
from demiface.detection.scanning import Pyramid, Reach, Scan, resized
from demiface.types import Face, FaceChoice, Pixels

# Guesses at where the face is in a portrait. Each gives the face frame's width, as a share of the photo's
# shorter side, and the row of the frame that lies at the middle of the photo.
PORTRAITS = [(share, middle) for share in (1.0, 0.75, 0.55) for middle in (66, 50)]
SHORTEST_SIDE = 12
"""A narrower photo holds no face."""


class Detector(Protocol):
    reach: Reach

    def scan(self, scan: Scan) -> list[Face]:
        """Propose everything that may be an upright face, the likeliest first."""

    def accept(self, proposed: float, confirmed: float) -> bool:
        """Whether to accept a face, given the detector's confidence and the aligner's."""


@dataclass(frozen=True)
class Finder:
    """Takes RGB pixels (height, width, 3). Landmarks keep their order on the face, whichever way up it is."""

    detector: Detector
    aligner: Aligner

    def __call__(self, pixels: Pixels, only: FaceChoice = None, reduction: int = 1) -> list[Face]:
        """The faces of a photo, the largest first, or `only` one of them.

        If the photo was decoded `reduction` times smaller, it is scanned at a larger scale to make up for it.
        """
        if min(pixels.shape[:2]) < SHORTEST_SIDE:
            return []
        faces = self._at_any_turn(pixels, only, reduction) or self._portrait_at_any_turn(pixels)
        return sorted(without_ghosts(pixels, faces), key=_ranking(pixels, only))[: 1 if only else None]

    def in_frame(self, pixels: Pixels, smallest: float, known: Sequence[Face] = ()) -> list[Face]:
        """Scan a video frame once for faces that are at least `smallest` pixels wide and not `known`."""
        size, factor = (pixels.shape[1], pixels.shape[0]), self.detector.reach.smallest / smallest
        scan = Scan.of(resized(pixels, factor), size, self.detector.reach.smallest // 3)
        return self._confirmed(pixels, [scan], None, known)[len(known) :]

    def follow(self, pixels: Pixels, face: Face) -> Face | None:
        """Find a face of the previous frame again, using only the aligner. Returns None if it has gone."""
        found = self.aligner.confirmed(pixels, face)
        if found.confidence <= 0.5:
            return None
        return replace(found, box=moved(face, geometry.similarity(face.landmarks, found.landmarks)).box)

    def _at_any_turn(self, pixels: Pixels, only: FaceChoice, reduction: int) -> list[Face]:
        """Try quarter turns of the photo until one shows a certain face, and any turn that a face suggests.

        An upside-down forehead can look like a mask, so a certain face replaces the uncertain ones.
        """
        faces, untried = self._upright(pixels, only, reduction), [1, 3, 2]
        while untried:
            wanted = [turn for face in faces if (turn := quarter_turns_of(face.landmarks)) in untried]
            if not wanted and any(map(_is_certain, faces)):
                break
            untried.remove(turn := (wanted or untried)[0])
            turned, to_photo = geometry.turned_upright(pixels, turn)
            # A turn that nothing suggests gets only the first attempt, if a face has been found already.
            attempts = 1 if faces and not wanted else None
            found = [moved(face, to_photo) for face in self._upright(turned, only, reduction, attempts)]
            if any(map(_is_certain, found)):
                faces = found + [
                    face
                    for face in filter(_is_certain, faces)
                    if not any(same_face(face, each) or same_landmarks(face, each) for each in found)
                ]
        return faces

    def _upright(
        self, pixels: Pixels, only: FaceChoice, reduction: int, most_attempts: int | None = None
    ) -> list[Face]:
        pyramid = Pyramid(pixels, self.detector.reach, reduction)
        if only and (faces := self._confirmed(pixels, [pyramid.glance()], only)):
            if only == "largest":
                return faces
            # The glance misses small faces. One may be more central, unless this face covers the middle.
            best = min(faces, key=_ranking(pixels, only))
            distance = off_centre(best, pyramid.size)
            if distance < math.sqrt(geometry.area(best.box)) / 2:
                return faces
            return self._confirmed(pixels, pyramid.middle(distance), only, faces)
        for scans in itertools.islice(pyramid.attempts(glanced=bool(only)), most_attempts):
            if faces := self._confirmed(pixels, scans, only):
                return faces
        return []

    def _confirmed(
        self, pixels: Pixels, scans: Iterable[Scan], only: FaceChoice, known: Sequence[Face] = ()
    ) -> list[Face]:
        """The `known` faces and then the new ones. Proposals that cannot be the `only` one are skipped."""
        faces, rank = list(known), _ranking(pixels, only)
        for proposal in self._proposals(scans):
            if any(same_face(proposal, face) or (only and rank(face) < rank(proposal)) for face in faces):
                continue
            face = self.aligner.confirmed(pixels, proposal)
            # If a box lies between two faces, the aligner may move to one that is already in the list.
            is_new = not any(same_landmarks(face, other) for other in faces)
            if is_new and self.detector.accept(proposal.confidence, face.confidence):
                faces.append(face)
        return faces

    def _proposals(self, scans: Iterable[Scan]) -> Iterator[Face]:
        return (proposal for scan in scans for proposal in self.detector.scan(scan))

    def _portrait_at_any_turn(self, pixels: Pixels) -> list[Face]:
        """A turned portrait is searched again upright, so that it gives the same face as an upright one."""
        faces = self._portrait(pixels)
        if faces and (turn := quarter_turns_of(faces[0].landmarks)):
            turned, to_photo = geometry.turned_upright(pixels, turn)
            return [moved(face, to_photo) for face in self._portrait(turned)] or faces
        return faces

    def _portrait(self, pixels: Pixels) -> list[Face]:
        """Run the aligner where a portrait has its face. A detector can miss a mostly covered face."""
        scan = Scan(pixels, np.eye(2, 3), (pixels.shape[1], pixels.shape[0]))
        size = np.array(scan.photo_size)
        for share, middle in PORTRAITS:
            scale = share * size.min() / geometry.FRAME_SIDE
            guess = (geometry.FRAME_LANDMARKS - [56, middle]) * scale + size / 2
            face = self.aligner.confirmed(pixels, Face((0, 0, 0, 0), guess, 0))
            if _is_certain(face):
                return scan.faces(
                    box_on(face.landmarks)[None], face.landmarks[None], np.array([face.confidence])
                )
        return []


def _is_certain(face: Face) -> bool:
    return face.confidence > CERTAIN


def _ranking(pixels: Pixels, only: FaceChoice) -> Callable[[Face], float]:
    """A sort key that puts the most central or the largest face first."""
    if only == "central":
        return partial(off_centre, photo_size=(pixels.shape[1], pixels.shape[0]))
    return lambda face: -geometry.area(face.box)
