"""The values that pass between the steps, from a found face to a verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, TypeAlias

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

PARTS = ("forehead", "eyes", "nose", "mouth")
CROP_SIDE = 224


class Outcome(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    INCONCLUSIVE = "inconclusive"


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


@dataclass(frozen=True, eq=False)
class Template:
    """What a recipe makes of one crop. A gallery keeps `vector` and `cells`.

    `vector` is float32, of one length for a recipe, and is all that a first pass over a gallery reads.
    `cells` holds the local features for a short list, and may be empty.
    `regions` splits the vector by grid cell, and `grid_to_crop` places that grid; they explain a score.
    """

    vector: Floats = field(repr=False)
    cells: bytes = field(repr=False)
    occlusion: Occlusion
    regions: Floats = field(repr=False)
    grid_to_crop: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class Verdict:
    """One search. `scores` has one for each person of the roster, and `person` indexes it on a match."""

    outcome: Outcome
    person: int | None
    reason: Problem | None
    threshold: float
    scores: Floats = field(repr=False)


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
