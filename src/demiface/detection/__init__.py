"""Finds faces in a photo, and aligns them to the face frame."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from demiface import geometry
from demiface.detection.aligner import Aligner
from demiface.detection.finder import Finder
from demiface.errors import ModelError
from demiface.models import assets
from demiface.types import AlignedFace, Crop

ASSETS = ("aligner.onnx",)


def yunet_detector(model: Path, folder: Path = assets.SHIPPED) -> Finder:
    """The `deep` recipe's detector."""
    from demiface.detection.yunet import YuNet

    return Finder(YuNet(model), _aligner(folder))


def hog_detector(folder: Path = assets.SHIPPED) -> Finder:
    """The `classic` recipe's detector. Raises ModelError where dlib is not installed."""
    try:
        from demiface.detection.hog import Hog
    except ImportError as error:
        raise ModelError(
            "models_missing",
            f"The classic recipe needs dlib, which cannot be loaded ({error}). Install it with "
            f"`{sys.executable} -m pip install dlib`, which needs a C++ compiler, "
            "or use the deep recipe, which runs without it.",
        ) from error

    return Finder(Hog(folder / "landmarks.dat"), _aligner(folder))


def align(crops: Sequence[Crop], folder: Path = assets.SHIPPED) -> list[AlignedFace]:
    """Refine each crop's landmarks and align it. Only the crop is read, so a gallery can repeat this."""
    if not crops:
        return []
    faces = []
    for crop, (landmarks, distortion) in zip(crops, _aligner(folder).refined(crops), strict=True):
        to_crop = geometry.frame_on(landmarks)
        to_mask = geometry.compose(geometry.MASK_TO_FRAME, to_crop)
        faces.append(
            AlignedFace(
                crop=crop,
                to_crop=to_crop,
                landmarks=geometry.transform_points(landmarks, geometry.inverse(to_crop)),
                head=geometry.head_of(crop.pixels, to_crop),
                inside=geometry.in_photo(crop, to_mask, (geometry.MASK_SIDE,) * 2).astype(np.float32),
                distortion=distortion,
            )
        )
    return faces


@cache
def _aligner(folder: Path) -> Aligner:
    return Aligner(folder / ASSETS[0])
