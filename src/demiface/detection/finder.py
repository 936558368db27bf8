"""Every face in a photo of any size: a detector proposes, and the aligner confirms."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from demiface import geometry
from demiface.detection.aligner import Aligner
from demiface.detection.scanning import Scan, area, box_on, resized, same_face, same_landmarks
from demiface.types import Face, FaceChoice, Pixels

TILTS = (30, -30)
# Where a portrait's face may be: the frame's share of the shorter side, and the row of it that is central.
PORTRAITS = [(share, middle) for share in (1.0, 0.75, 0.55) for middle in (66, 50)]
CERTAIN = 0.999


@dataclass(frozen=True)
class Reach:
    """The sizes at which a detector is run.

    A glance, with the photo's longer side at `glance` pixels, is for large faces. A close look is for small
    ones: at `close` times the photo's size, or less if that would be more than `most_pixels`. The detector
    is sure to find a face that is `smallest` pixels wide.
    """

    glance: int
    smallest: int
    close: float
    most_pixels: int


class Detector(Protocol):
    reach: Reach

    def scan(self, scan: Scan) -> list[Face]:
        """Whatever may be a face, the likeliest first."""

    def accept(self, proposed: float, confirmed: float) -> bool:
        """Whether the detector's own confidence and the aligner's together make a face."""


@dataclass(frozen=True)
class Finder:
    detector: Detector
    aligner: Aligner

    def __call__(self, pixels: Pixels, only: FaceChoice = None) -> list[Face]:
        """The faces of an RGB photo (height, width, 3), the largest first, or `only` one of them."""
        faces = self._all(pixels)
        if only == "central" and faces:
            centre = np.array(pixels.shape[1::-1]) / 2
            return [min(faces, key=lambda face: math.dist(np.reshape(face.box, (2, 2)).mean(0), centre))]
        return faces[:1] if only else faces

    def in_frame(self, pixels: Pixels, smallest: float, known: Sequence[Face] = ()) -> list[Face]:
        """The faces of a video frame that are not `known`, in one scan for those `smallest` pixels wide."""
        size, factor = (pixels.shape[1], pixels.shape[0]), self.detector.reach.smallest / smallest
        scan = Scan.of(resized(pixels, factor), size, self.detector.reach.smallest // 3)
        return list(self._confirmed(pixels, self.detector.scan(scan), known))

    def follow(self, pixels: Pixels, face: Face) -> Face | None:
        """A face of the previous frame as it is in this one, by the aligner alone. None if it is gone."""
        moved = self.aligner.confirmed(pixels, face)
        if moved.confidence <= 0.5:
            return None
        motion = geometry.similarity(face.landmarks, moved.landmarks)
        corners = np.reshape(face.box, (2, 2))
        centre = geometry.transform_points(corners.mean(0), motion)
        half = (corners[1] - corners[0]) / 2 * geometry.scale_of(motion)
        left, top, right, bottom = np.round([centre - half, centre + half]).astype(int).ravel().tolist()
        return replace(moved, box=(left, top, right, bottom))

    def _confirmed(
        self, pixels: Pixels, proposals: Iterable[Face], known: Sequence[Face] = ()
    ) -> Iterator[Face]:
        faces = list(known)
        for proposal in proposals:
            if not any(same_face(proposal, face) for face in faces):
                face = self.aligner.confirmed(pixels, proposal)
                # From a box between two faces, the aligner may walk to one that is already found.
                is_new = not any(same_landmarks(face, other) for other in faces)
                if is_new and self.detector.accept(proposal.confidence, face.confidence):
                    faces.append(face)
                    yield face

    def _all(self, pixels: Pixels) -> list[Face]:
        for scans in self._attempts(pixels):
            proposals = (proposal for scan in scans for proposal in self.detector.scan(scan))
            if faces := list(self._confirmed(pixels, proposals)):
                return sorted(faces, key=lambda face: -area(face.box))
        return self._portrait(pixels)

    def _portrait(self, pixels: Pixels) -> list[Face]:
        """A detector can miss a face that is mostly cover. In a portrait, the aligner finds it unaided."""
        scan = Scan(pixels, np.eye(2, 3), (pixels.shape[1], pixels.shape[0]))
        size = np.array(scan.photo_size)
        for share, middle in PORTRAITS:
            scale = share * size.min() / geometry.FRAME_SIDE
            guess = (geometry.FRAME_LANDMARKS - [56, middle]) * scale + size / 2
            face = self.aligner.confirmed(pixels, Face((0, 0, 0, 0), guess, 0))
            if face.confidence > CERTAIN:
                return scan.faces(
                    box_on(face.landmarks)[None], face.landmarks[None], np.array([face.confidence])
                )
        return []

    def _attempts(self, pixels: Pixels) -> Iterator[list[Scan]]:
        reach, (height, width) = self.detector.reach, pixels.shape[:2]
        size, margin = (width, height), reach.glance // 10
        close = min(reach.close, (reach.most_pixels / (height * width)) ** 0.5)
        detail = resized(pixels, max(close, reach.glance / max(size)))
        longer = max(detail.shape[:2])
        glance = resized(detail, reach.glance / longer)
        glanced = [Scan.of(glance, size, margin)] if longer > 2 * reach.glance else []
        yield [*glanced, Scan.of(detail, size, margin)]
        # If that finds nobody: a face that fills the frame needs room around it, and a tilted one turning.
        for factor in (0.65, 0.42):
            yield [Scan.of(resized(glance, factor), size, 3 * margin)]
        yield [Scan.of(glance, size, 2 * margin).turned(tilt) for tilt in TILTS]
