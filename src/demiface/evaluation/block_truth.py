"""Which blocks of a crop are truly covered."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from demiface import geometry
from demiface.errors import PhotoError, UsageError
from demiface.evaluation.crops import GreyCrop
from demiface.io import sources
from demiface.types import Floats, Mask

_VISIBLE = 128
# Left, top, right and bottom in the face frame, where the eyes are at y = 52, the nose tip 72, the mouth 92.
ASSUMED_COVERS = {"sunglasses": (20, 40, 92, 66), "scarf": (-np.inf, 77, np.inf, np.inf)}


def from_mask(file: Path, crop: GreyCrop, grid: tuple[int, int]) -> tuple[Mask, Mask]:
    """Which blocks are mostly covered, and which blocks the mask labels at all. Both are (blocks,).

    A mask is white where the face is covered. If it also has an area of grey 128, that is the visible face,
    and black is unlabelled. A block then counts only if at least half of it is labelled.
    """
    try:
        levels = sources.read(file).max(axis=2)
    except PhotoError as error:
        raise UsageError("bad_mask", f"The mask {file} cannot be read: {error}") from error
    if levels.shape[::-1] != crop.photo_size:
        raise UsageError(
            "bad_mask", f"The mask {file} is {levels.shape[::-1]}, but its photo is {crop.photo_size}."
        )
    # A soft edge has single pixels of 128 too, so only an area of 3×3 such pixels counts.
    three_levels = cv2.erode((levels == _VISIBLE).astype(np.uint8), np.ones((3, 3), np.uint8)).any()
    ones_and_zeros = levels.max() == 1
    seen = geometry.warp(levels, crop.to_photo, crop.pixels.shape[::-1], cv2.INTER_NEAREST)
    covered = _shares(seen > (0 if ones_and_zeros else 191 if three_levels else 127), grid)
    labelled = _shares((seen > 63) | (not three_levels), grid)
    return covered > labelled / 2, labelled >= 0.5


def assumed(kind: str, crop: GreyCrop, grid: tuple[int, int]) -> Mask:
    """The blocks that lie mostly under a cover of the usual shape in the usual place."""
    assert crop.to_frame is not None
    left, top, right, bottom = ASSUMED_COVERS[kind]
    x, y = crop.places(crop.to_frame)
    return _shares((left <= x) & (x <= right) & (top <= y) & (y <= bottom), grid) > 0.5


def inside(crop: GreyCrop, grid: tuple[int, int]) -> Mask:
    """The blocks that lie wholly inside the photo. The others contain black padding."""
    (x, y), (width, height) = crop.places(crop.to_photo), crop.photo_size
    # The photo's edge is at −0.5. A large photo is decoded smaller, which moves it a little.
    slack = 0.5 + max(width, height) / 500
    outside = (x < -slack) | (x > width - 1 + slack) | (y < -slack) | (y > height - 1 + slack)
    return _shares(outside, grid) == 0


def _shares(mask: Mask, grid: tuple[int, int]) -> Floats:
    """The share of each block that the mask covers, in raster order. The blocks are the histograms'."""
    rows, columns = (
        np.arange(length) * count // length for length, count in zip(mask.shape, grid, strict=True)
    )
    block = (rows[:, None] * grid[1] + columns).ravel()
    return np.bincount(block, mask.ravel()) / np.bincount(block)
