"""The one way from a photo to a template, which each recipe fills in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from demiface import aggregates, geometry
from demiface.decision import conditions
from demiface.decision.calibration import Calibration
from demiface.decision.judge import Judge
from demiface.faces.aligner import Aligner
from demiface.faces.finder import Detector, Finder
from demiface.occlusion import outliner
from demiface.occlusion.parts import Parts
from demiface.recipes import opinions
from demiface.recipes.roster import CellReader, Matcher, Roster
from demiface.types import Crop, Face, Floats, Integers, Occlusion, Pixels, Template

METHOD = "1"
"""Part of every fingerprint. Raise it when new code changes templates, so that galleries rebuild."""


@dataclass(frozen=True)
class Aligned:
    """A crop's head in the face frame. `landmarks` are in that frame, and `seen` is on the outline's grid."""

    to_crop: Floats
    landmarks: Floats
    head: Pixels
    seen: Floats


@dataclass(frozen=True)
class Cover:
    """`chance` is that of each outline pixel being covered; `hidden` adds what is outside the photo."""

    chance: Floats
    hidden: Floats
    occlusion: Occlusion
    conditions: Floats


class Recipe(ABC):
    """All of it may be called from several threads at once."""

    name: str

    def __init__(self, detector: Detector, folder: Path) -> None:
        self._folder = folder
        self._aligner = Aligner((folder / "aligner.onnx").read_bytes())
        self._finder = Finder(detector, self._aligner)
        self._outliner = outliner.Outliner(self._file("outliner.onnx").read_bytes())

    @cached_property
    def fingerprint(self) -> str:
        files = sorted(self._folder.glob(f"{self.name}-*"))
        return aggregates.fingerprint(METHOD, self._folder / "aligner.onnx", *files)

    @cached_property
    def judge(self) -> Judge:
        return aggregates.load(Judge, self._file("judge.npz"))

    def find(self, pixels: Pixels) -> list[Face]:
        """Every face in an upright RGB photo, the largest first."""
        return self._finder(pixels)

    @abstractmethod
    def describe(self, crop: Crop) -> Template:
        """Align the face, find its cover and make its template."""

    @abstractmethod
    def matcher(self, judge: Judge) -> Matcher: ...

    def roster(
        self, vectors: Floats, owners: Integers, cells: CellReader, calibration: Calibration | None = None
    ) -> Roster:
        """`vectors` has a row for each photo, and `owners` its person: ascending from zero, with no gaps."""
        judge = calibration.applied_to(self.judge) if calibration else self.judge
        return Roster(self.matcher(judge), vectors, owners, cells)

    def likeness(self, template: Template, vectors: Floats) -> Floats:
        """Orders one person's photos by how like this face they are. It is not a score."""
        return opinions.cosines(template, vectors)

    def _file(self, name: str) -> Path:
        return self._folder / f"{self.name}-{name}"

    def _aligned(self, crop: Crop) -> Aligned:
        landmarks = self._aligner.landmarks(crop)
        to_crop = geometry.frame_on(landmarks)
        in_frame = geometry.moved(landmarks, geometry.inverse(to_crop))
        return Aligned(
            to_crop, in_frame, outliner.head_of(crop.pixels, to_crop), outliner.seen_in(crop, to_crop)
        )

    def _cover(self, crop: Crop, face: Aligned, clues: Floats) -> Cover:
        chance = self._outliner(face.head, clues, face.seen)
        hidden = np.maximum(chance, 1 - face.seen)
        size = geometry.scale_of(geometry.chained(face.to_crop, crop.to_photo)) * geometry.FRAME_EYE_DISTANCE
        parts = Parts(face.landmarks)
        seen = conditions.observed(face.head, parts.shares(hidden, fmean), 1 - face.seen.mean(), size)
        return Cover(chance, hidden, parts.judged(chance, face.seen, face.to_crop), seen)


def with_corners_at_zero(grid_to_frame: Floats, face: Aligned) -> Floats:
    """The map to the crop from a grid on which cell (0, 0) spans 0 to 1."""
    return geometry.chained(
        geometry.chained(np.array([[1, 0, -0.5], [0, 1, -0.5]]), grid_to_frame), face.to_crop
    )
