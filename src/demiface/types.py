"""The values that pass between the steps, from a found face to a verdict."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Pixels: TypeAlias = NDArray[np.uint8]
    Floats: TypeAlias = NDArray[np.floating[Any]]
    Integers: TypeAlias = NDArray[np.integer[Any]]
    Mask: TypeAlias = NDArray[np.bool_]
else:
    # Naming a type must not load numpy: `--help` imports this file.
    Pixels = Floats = Integers = Mask = Any

Box: TypeAlias = tuple[int, int, int, int]
FaceChoice: TypeAlias = Literal["central", "largest"] | None

PARTS = ("forehead", "eyes", "nose", "mouth")
CROP_SIDE = 224
SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH = 0.01, 0.001
"""The promise: the share of a stranger's attempts that may end in a name, unless the user sets another."""
QUALITY_ADVICE = {
    "too_small": "The face has too little detail to tell who it is. Come closer, or use a larger photo.",
    "blurred": "The face is blurred. Hold still, and check the camera's focus.",
    "too_dark": "The face is too dark. Add light in front of it.",
    "too_bright": "The face is washed out by light. Move out of the glare, or lower the exposure.",
    "low_contrast": "The face has too few shades. Avoid backlight and photocopies, and clean the lens.",
    "noisy": "The photo is too grainy, or striped. Add light, and use no photo of a screen or a print.",
    "turned_away": "The face is turned too far aside. Look at the camera.",
    "distorted": "The face is distorted. Step back from the lens, and look straight at it.",
}


class Outcome(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class FaceNetwork:
    """An ONNX file for the `deep` recipe. Without a `scaling`, that is settled on the reference faces."""

    path: str | os.PathLike[str]
    scaling: str | None = None
    sha256: str | None = None


NetworkChoice: TypeAlias = str | os.PathLike[str] | FaceNetwork | None


@dataclass(frozen=True)
class Problem:
    """Why a photo was refused, or why a face was not named."""

    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Face:
    """A face in an upright photo. `landmarks` are x and y of the eyes, nose tip and mouth corners."""

    box: Box
    landmarks: Floats
    confidence: float


@dataclass(frozen=True, eq=False)
class Crop:
    """A face cut out upright, with margin enough for any recipe to work from it alone.

    `pixels` is RGB, CROP_SIDE square, and black outside the photo. `landmarks` are in the crop's pixels.
    `to_photo` is the 2×3 map from those to the pixels of the photo, whose width and height are `photo_size`.
    """

    pixels: Pixels = field(repr=False)
    landmarks: Floats
    to_photo: Floats
    photo_size: tuple[int, int]


@dataclass(frozen=True)
class Occlusion:
    """What hides a face. `outline` has the crop's size, and is true where the face is covered."""

    covered: bool
    fraction: float
    parts: tuple[str, ...]
    unseen: tuple[str, ...]
    outline: Mask = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.covered


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """A crop, set in the face frame.

    `to_crop` (2, 3) maps the frame to the crop, and `landmarks` (5, 2) are in the frame. `head` is RGB,
    (128, 128, 3). `inside` (64, 64) spans the head too, and is one where that lies in the photo.
    `distortion` is how far a lens or a wrong aspect ratio has deformed the face, from 0 to 1.
    """

    crop: Crop
    to_crop: Floats
    landmarks: Floats
    head: Pixels = field(repr=False)
    inside: Floats = field(repr=False)
    distortion: float = 0.0


@dataclass(frozen=True, eq=False)
class OcclusionMap:
    """`hidden` (64, 64) spans the head: the probability that a pixel is covered, or one outside the photo.

    `shares` (4,) is the hidden share of each of PARTS, and `occlusion` is what the user is told.
    """

    hidden: Floats = field(repr=False)
    shares: Floats
    occlusion: Occlusion


@dataclass(frozen=True)
class Quality:
    """Whether a face can be compared. `problems` are codes such as `blurred`; `measures` gave them."""

    problems: tuple[str, ...] = ()
    measures: dict[str, float] = field(default_factory=dict, hash=False)

    @property
    def usable(self) -> bool:
        return not self.problems

    @property
    def reason(self) -> Problem | None:
        """What the user is told of an unusable face."""
        if not self.problems:
            return None
        message = " ".join(QUALITY_ADVICE[problem] for problem in self.problems)
        return Problem("too_small" if self.problems == ("too_small",) else "poor_photo", message)


@dataclass(frozen=True, eq=False)
class FaceAnalysis:
    """All that is known of a face before it is embedded."""

    aligned: AlignedFace
    map: OcclusionMap
    quality: Quality


@dataclass(frozen=True, eq=False)
class Template:
    """What is compared. It is a function of the crop alone.

    `embeddings` (1, length) has unit length. For enrolment it is (3, length): a row for a probe that is
    bare, that hides the eyes, and that hides the mouth. `conditions` are those of `template.conditions`, and
    `patches` are DICW's.
    """

    embeddings: Floats = field(repr=False)
    conditions: Floats
    patches: bytes = field(repr=False)
    face: FaceAnalysis = field(repr=False)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The terms of one score: `regions.sum() + baseline` is the score.

    `regions` is a grid over the searched face; above zero speaks for the match. `grid_to_crop` is the 2×3 map
    to the crop's pixels from (column, row), in which cell (0, 0) spans 0 to 1. `baseline` is the part that
    belongs to no region: chiefly, minus what a stranger would score.
    """

    regions: Floats
    grid_to_crop: Floats
    baseline: float


@dataclass(frozen=True)
class Candidate:
    person: str
    score: float
    label: str | None = None
