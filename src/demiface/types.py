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
    # `demiface --help` imports this file, and would be slow if that loaded NumPy.
    Pixels = Floats = Integers = Mask = Any

Box: TypeAlias = tuple[int, int, int, int]
FaceChoice: TypeAlias = Literal["central", "largest"] | None

PARTS = ("forehead", "eyes", "nose", "mouth")
CROP_SIDE = 224
SEARCH_FALSE_MATCH, VERIFY_FALSE_MATCH = 0.01, 0.001
"""The default false-match rates: the largest share of a stranger's attempts that may end in a match."""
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
    """An ONNX file for the `deep` recipe. If no `scaling` is given, the best one is found by testing."""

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
    """An upright face cut from a photo, with enough margin that no recipe needs the photo again.

    `pixels` is RGB, CROP_SIDE square, and black outside the photo. `landmarks` are in the crop's pixels.
    `to_photo` is the 2×3 map from those to the pixels of the photo, whose width and height are `photo_size`.
    """

    pixels: Pixels = field(repr=False)
    landmarks: Floats
    to_photo: Floats
    photo_size: tuple[int, int]


@dataclass(frozen=True)
class Occlusion:
    """What hides a face.

    `covered` is true if something covers the eyes, the nose or the mouth. `fraction` is the covered share of
    the face. `parts` are the covered PARTS, and `unseen` are those outside the photo. `outline` has the
    crop's size, and is true where the face is covered.
    """

    covered: bool
    fraction: float
    parts: tuple[str, ...]
    unseen: tuple[str, ...]
    outline: Mask = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.covered


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """A crop with its final alignment. `geometry` explains the face frame, the head and the mask.

    `to_crop` (2, 3) maps the frame to the crop, and `landmarks` (5, 2) are in the frame. `head` is RGB,
    (128, 128, 3). `inside` (64, 64) is a mask that is 1 where the head lies inside the photo.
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
    """Where a face is hidden.

    `hidden` (64, 64) is a mask of the probability that each pixel is covered, and is 1 outside the photo.
    `cover` (64, 64) is above a half on the covered part of the face. `shares` (4,) is the hidden share of
    each of PARTS. `occlusion` is the summary that the user gets, but with an empty outline.
    """

    hidden: Floats = field(repr=False)
    cover: Floats = field(repr=False)
    shares: Floats
    occlusion: Occlusion


@dataclass(frozen=True)
class Quality:
    """Whether a face can be compared. `problems` are codes such as `blurred`, derived from `measures`."""

    problems: tuple[str, ...] = ()
    measures: dict[str, float] = field(default_factory=dict, hash=False)

    @property
    def usable(self) -> bool:
        return not self.problems

    @property
    def reason(self) -> Problem | None:
        """The reason and advice for an unusable face, or None for a usable one."""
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
    """The data by which a face is compared. It depends only on the crop.

    `embeddings` has rows of unit length. A probe has one row. An enrolled face has three: for probes that
    are bare, that have covered eyes, and that have a covered mouth. `template.conditions` describes
    `conditions`, and `template.patches` describes `patches`.
    """

    embeddings: Floats = field(repr=False)
    conditions: Floats
    patches: bytes = field(repr=False)
    face: FaceAnalysis = field(repr=False)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The terms of one score: `regions.sum() + baseline` is the score.

    `regions` is a grid over the searched face, in which a positive value supports the match. `grid_to_crop`
    is the 2×3 map from (column, row) to the crop's pixels, where cell (0, 0) spans 0 to 1. `baseline` is the
    part of the score that belongs to no region. It is mostly the subtraction of a stranger's usual score.
    """

    regions: Floats
    grid_to_crop: Floats
    baseline: float


@dataclass(frozen=True)
class Candidate:
    person: str
    score: float
    label: str | None = None
