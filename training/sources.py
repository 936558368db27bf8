"""The photos to fit on, each with the landmarks that YuNet gives its bare face (so: model-labelled)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from demiface import geometry
from demiface.detection.scanning import Scan, resized
from demiface.detection.yunet import YuNet
from demiface.types import Face, Floats, Pixels

# Views of the face frame whose landmarks are averaged, as (size, angle): one alone is about a pixel off.
_VIEWS = ((1.0, 0.0), (0.85, 0.08), (1.15, -0.08))
_VIEW_SIDE = 192


@dataclass(frozen=True)
class Source:
    person: str
    path: Path
    landmarks: Floats

    def pixels(self) -> Pixels:
        return _read(self.path)


def _read(path: Path) -> Pixels:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def _glance(pixels: Pixels) -> Scan:
    side = YuNet.reach.glance
    return Scan.of(resized(pixels, side / max(pixels.shape)), (pixels.shape[1], pixels.shape[0]), side // 10)


def sure_faces(detector: YuNet, scan: Scan) -> list[Face]:
    return [face for face in detector.scan(scan) if face.confidence >= 0.5]


def central(faces: list[Face], pixels: Pixels) -> Face | None:
    middle = np.array(pixels.shape[1::-1]) / 2
    return min(
        faces, key=lambda face: np.linalg.norm(np.reshape(face.box, (2, 2)).mean(0) - middle), default=None
    )


def labelled(paths: list[Path], detector: YuNet) -> list[Source]:
    """A source for each photo that holds a face. Its folder names the person."""
    sources = []
    for path in paths:
        pixels = _read(path)
        face = central(sure_faces(detector, _glance(pixels)), pixels)
        if face is not None and (landmarks := _steadied(pixels, face, detector)) is not None:
            sources.append(Source(path.parent.name, path, landmarks))
    return sources


def _steadied(pixels: Pixels, face: Face, detector: YuNet) -> Floats | None:
    found = []
    for size, angle in _VIEWS:
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / size
        to_frame = np.c_[turn, np.array([56, 62]) - turn @ np.full(2, _VIEW_SIDE / 2)]
        upright = geometry.compose(to_frame, geometry.frame_on(face.landmarks))
        mirrored = geometry.compose(geometry.mirroring(_VIEW_SIDE), upright)
        for to_photo, order in ((upright, list(range(5))), (mirrored, geometry.MIRRORED_LANDMARKS)):
            view = geometry.warp(pixels, to_photo, (_VIEW_SIDE, _VIEW_SIDE))
            if (again := central(sure_faces(detector, Scan.of(view)), view)) is not None:
                found.append(geometry.transform_points(again.landmarks, to_photo)[order])
    return np.mean(found, axis=0) if len(found) == 2 * len(_VIEWS) else None
