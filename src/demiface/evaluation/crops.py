"""The grey crops that a method reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from demiface import geometry
from demiface.errors import PhotoError, UsageError
from demiface.evaluation.setup import Setup
from demiface.io.sources import Source, source_of
from demiface.methods import texture
from demiface.methods._resizing import resized
from demiface.pipeline.photo import Plan, crops_of
from demiface.types import Floats, Pixels, Problem

T = TypeVar("T")

# DICW's time grows with the square of the area, so a whole photo given by mistake would seem to hang.
MOST_PIXELS = 256 * 256
PAPER_TO_CROP = geometry.compose(texture.GREY_TO_FRAME, geometry.FRAME_TO_CROP)


@dataclass(frozen=True, eq=False)
class GreyCrop:
    """A crop and its origin. `to_photo` is a 2×3 map from its pixels to the photo's.

    `to_frame` maps its pixels to the face frame. It is None for a ready-made crop.
    """

    pixels: Pixels = field(repr=False)
    photo_size: tuple[int, int]
    to_photo: Floats
    to_frame: Floats | None = None

    def places(self, matrix: Floats) -> Floats:
        """(2, height, width): the x and y to which a 2×3 map takes each pixel."""
        rows, columns = np.indices(self.pixels.shape)
        return np.array([across * columns + down * rows + shift for across, down, shift in matrix])


def load(paths: Sequence[Path], setup: Setup) -> tuple[dict[Path, GreyCrop], dict[Path, Problem]]:
    """The crop of each photo, and the problem of each photo that gave none. All crops have one size."""
    if setup.size and not (min(setup.size) > 0 and setup.size[0] * setup.size[1] <= MOST_PIXELS):
        raise UsageError("bad_option", f"A crop has from 1 to {MOST_PIXELS:,} pixels, not {setup.size}.")
    cut = (
        partial(_whole_photo, setup.size)
        if setup.aligned
        else partial(_found_face, setup.size, setup.plan(setup.finder))
    )
    outcomes = setup.each(cut, map(source_of, paths), "Reading photos", len(paths))
    crops, failures = results_and_failures(dict(zip(paths, outcomes, strict=True)))
    sizes = Counter(crop.pixels.shape for crop in crops.values())
    if len(sizes) > 1:
        ((height, width), _), *_ = sizes.most_common()
        odd = next(path for path, crop in crops.items() if crop.pixels.shape != (height, width))
        raise UsageError(
            "bad_crops", f"{odd} differs in size from other crops. Resize all with --size {height}x{width}."
        )
    return crops, failures


def usual_frame(crops: Mapping[Path, GreyCrop], setup: Setup) -> Floats | None:
    """The map from ready-made crops, which are aligned with each other, to the face frame.

    It is the median over the crops in which a face is found, or None if no face is found.
    """
    find = partial(_found_face, None, setup.plan(setup.finder))
    faces = setup.each(find, map(source_of, crops), "Finding faces", len(crops))
    maps = [
        geometry.compose(geometry.compose(crop.to_photo, geometry.inverse(face.to_photo)), face.to_frame)
        for crop, face in zip(crops.values(), faces, strict=True)
        if isinstance(face, GreyCrop) and face.to_frame is not None
    ]
    return np.median(maps, axis=0) if maps else None


def results_and_failures(outcomes: dict[Path, T | Problem]) -> tuple[dict[Path, T], dict[Path, Problem]]:
    """Separate the results from the problems. Raises UsageError if every photo failed."""
    failures = {path: outcome for path, outcome in outcomes.items() if isinstance(outcome, Problem)}
    if len(failures) == len(outcomes):
        path, problem = next(iter(failures.items()))
        raise UsageError("no_usable_photo", f"No photo could be used. The first is {path}: {problem.message}")
    return {path: done for path, done in outcomes.items() if not isinstance(done, Problem)}, failures


def description(setup: Setup, crops: dict[Path, GreyCrop]) -> str:
    """A sentence for the report that says how the crops were made."""
    height, width = next(iter(crops.values())).pixels.shape
    origin = (
        "Each photo is taken as a ready-made crop"
        if setup.aligned
        else f"The {setup.finder} recipe cuts out each face"
    )
    return f"{origin}, {height}×{width} in grey."


def _whole_photo(size: tuple[int, int] | None, source: Source) -> GreyCrop:
    decoded = source.decode()
    grey = np.asarray(cv2.cvtColor(decoded.pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    if size is None and grey.size > MOST_PIXELS:
        raise PhotoError(
            "too_large", f"A crop is limited to {MOST_PIXELS:,} pixels. Reduce it with --size, such as 80x60."
        )
    return _resized_crop(size, GreyCrop(grey, decoded.size, geometry.resizing(decoded.reduction)))


def _found_face(size: tuple[int, int] | None, plan: Plan, source: Source) -> GreyCrop:
    (crop,) = crops_of(plan, source)
    to_frame = geometry.compose(PAPER_TO_CROP, geometry.inverse(geometry.frame_on(crop.landmarks)))
    to_photo = geometry.compose(PAPER_TO_CROP, crop.to_photo)
    return _resized_crop(
        size,
        GreyCrop(texture.grey_of(crop.pixels, geometry.FRAME_TO_CROP), crop.photo_size, to_photo, to_frame),
    )


def _resized_crop(size: tuple[int, int] | None, crop: GreyCrop) -> GreyCrop:
    if size is None:
        return crop
    factors = np.divide(crop.pixels.shape, size)[::-1]
    back = np.column_stack([np.diag(factors), (factors - 1) / 2])
    to_frame = None if crop.to_frame is None else geometry.compose(back, crop.to_frame)
    to_photo = geometry.compose(back, crop.to_photo)
    return replace(crop, pixels=resized(crop.pixels, size), to_photo=to_photo, to_frame=to_frame)
