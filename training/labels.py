"""The photos to train on, each with the landmarks that YuNet gives its bare face (so: model-labelled)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demiface import demo, geometry
from demiface.detection.boxes import off_centre
from demiface.detection.scanning import Pyramid, Scan
from demiface.detection.yunet import YuNet
from demiface.io.images import from_file
from demiface.types import Face, Floats, Pixels
from training.run import Run

HELD_OUT_SHARE = 0.08
# Views of the face frame whose landmarks are averaged, as (size, angle): one alone is about a pixel off.
_VIEWS = ((1.0, 0.0), (0.85, 0.08), (1.15, -0.08), (0.92, -0.05), (1.07, 0.05))
_VIEW_SIDE = 160


@dataclass(frozen=True)
class LabelledPhoto:
    """`landmarks` (5, 2) are in the photo's pixels. A person who is `held_out` shapes no asset."""

    path: Path
    landmarks: Floats
    person: int
    held_out: bool

    def pixels(self) -> Pixels:
        return _read(self.path)


def label(run: Run) -> None:
    """Label the central face of every photo. The demo's people are left out."""
    detector, shown = (
        YuNet(run.yunet),
        {folder.name for folder in Path(demo.__file__).parent.glob("photos/*")},
    )
    paths = [*run.data.glob("people/*/*"), *run.data.glob("orl/*/*")]
    found = {
        path.relative_to(run.data).as_posix(): landmarks
        for path in sorted(paths)
        if path.parent.name not in shown and (landmarks := _landmarks(_read(path), detector)) is not None
    }
    np.savez(run.work / "labels.npz", paths=list(found), landmarks=list(found.values()))
    print(f"  {len(found)} of {len(paths)} photos")


def photos(run: Run) -> list[LabelledPhoto]:
    with np.load(run.work / "labels.npz") as saved:
        paths, landmarks = [run.data / path for path in saved["paths"]], saved["landmarks"]
    people = np.unique([str(path.parent) for path in paths], return_inverse=True)[1]
    order = run.rng("held out").permutation(people.max() + 1)
    is_held_out = order < np.ceil(HELD_OUT_SHARE * len(order))
    return [
        LabelledPhoto(path, points, int(person), bool(is_held_out[person]))
        for path, points, person in zip(paths, landmarks, people, strict=True)
    ]


def sure_faces(detector: YuNet, scan: Scan) -> list[Face]:
    return [face for face in detector.scan(scan) if face.confidence >= 0.5]


def _central(detector: YuNet, scan: Scan) -> Face | None:
    return min(sure_faces(detector, scan), key=lambda face: off_centre(face, scan.photo_size), default=None)


def _read(path: Path) -> Pixels:
    with path.open("rb") as file:
        return from_file(file).pixels


def _landmarks(pixels: Pixels, detector: YuNet) -> Floats | None:
    if not (face := _central(detector, Pyramid(pixels, detector.reach).glance())):
        return None
    frame_to_photo, found = geometry.frame_on(face.landmarks), []
    for scale, angle in _VIEWS:
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / scale
        to_frame = np.c_[turn, np.array([56, 62]) - turn @ np.full(2, _VIEW_SIDE / 2)]
        upright = geometry.compose(to_frame, frame_to_photo)
        mirrored = geometry.compose(geometry.mirroring(_VIEW_SIDE), upright)
        for to_photo, order in ((upright, list(range(5))), (mirrored, geometry.MIRRORED_LANDMARKS)):
            view = Scan.of(geometry.warp(pixels, to_photo, (_VIEW_SIDE, _VIEW_SIDE)))
            if not (again := _central(detector, view)):
                return None
            found.append(geometry.transform_points(again.landmarks, to_photo)[order])
    return np.mean(found, axis=0)
