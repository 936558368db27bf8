"""Crops that hold no face, though a detector may take them for one."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import dlib
import numpy as np

from demiface.synthetic import covers
from demiface import geometry
from demiface.synthetic.canvas import Canvas, oval
from demiface.detection.aligner import halved
from demiface.detection.hog import proposals
from demiface.detection.scanning import Scan
from demiface.detection.yunet import YuNet
from training.sources import sure_faces
from training.workshop import Workshop
from demiface.types import CROP_SIDE, Face, Floats, Pixels

THINGS_EACH = 7


def collect(shop: Workshop) -> None:
    shop.tabulate("things", _Collecting(shop), range(len(shop.training)))


@dataclass(frozen=True)
class _Collecting:
    shop: Workshop

    @cached_property
    def _detectors(self) -> tuple[YuNet, dlib.fhog_object_detector]:
        return YuNet(self.shop.model_files[0]), dlib.get_frontal_face_detector()

    def __call__(self, row: int) -> dict[str, np.ndarray]:
        rng, pixels = self.shop.rng("things", row), self.shop.training[row].pixels()
        yunet, hog = self._detectors
        faces = [geometry.frame_on(face.landmarks) for face in sure_faces(yunet, Scan.of(pixels))]
        # The detector's own mistakes first, then anywhere.
        places = [((box[:2] + box[2:]) / 2, (box[2] - box[0]) / 90) for box in proposals(hog, pixels)[0]]
        places += [
            (rng.uniform(0.12, 0.88, 2) * pixels.shape[1::-1], rng.uniform(0.2, 0.9)) for _ in range(200)
        ]
        crops: list[Pixels] = []
        for centre, scale in places:
            if len(crops) < THINGS_EACH and not any(_is_at(face, centre, scale) for face in faces):
                landmarks = (geometry.FRAME_LANDMARKS - [56, 70]) * scale + centre
                crops.append(geometry.cut(pixels, Face((0, 0, 1, 1), landmarks, 0)).pixels)
        # A cover with nobody behind it is no face, and nor is a doodle.
        usual = geometry.transform_points(geometry.FRAME_LANDMARKS, geometry.FRAME_TO_CROP)
        crops[-2] = covers.draw(str(rng.choice(covers.KINDS)), crops[-2], usual, rng)[0]
        crops[-1] = _doodle(crops[-1], rng)
        crops[-3], crops[-4] = _round_thing(pixels, crops[-3], rng), _clutter(pixels, rng)
        return {"half": np.array([halved(crop) for crop in crops])}


def _is_at(face: Floats, centre: Floats, scale: float) -> bool:
    size = geometry.scale_of(face)
    near = np.linalg.norm(geometry.transform_points(np.array([56.0, 70.0]), face) - centre) < 40 * max(
        size, scale
    )
    return bool(near and 0.42 < scale / size < 2.4)


def _scrap(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Any part of a photo, at any size, but far from upright."""
    centre = rng.uniform(0, 1, 2) * pixels.shape[1::-1]
    turn = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(80, 280), np.exp(rng.uniform(-0.7, 1.2)))
    turn = turn + np.c_[np.zeros((2, 2)), CROP_SIDE / 2 - centre]
    return np.asarray(cv2.warpAffine(pixels, turn, (CROP_SIDE, CROP_SIDE), borderMode=cv2.BORDER_REFLECT))


def _round_thing(pixels: Pixels, behind: Pixels, rng: np.random.Generator) -> Pixels:
    """A cup, a coin, a wheel or a flower: a scrap wound around a point."""
    scrap = _scrap(pixels, rng)[: rng.integers(2, CROP_SIDE)]
    strip = cv2.resize(np.concatenate([scrap, scrap[::-1]] * int(rng.integers(1, 5))), (CROP_SIDE, CROP_SIDE))
    centre, radius = rng.normal(116, 12, 2).tolist(), rng.uniform(55, 130)
    wound = cv2.warpPolar(
        strip, (CROP_SIDE, CROP_SIDE), centre, radius, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    )
    inside = (
        np.hypot(np.arange(CROP_SIDE) - centre[0], np.arange(CROP_SIDE)[:, None] - centre[1]) < radius - 1
    )
    return np.where(inside[..., None], wound, behind)


def _clutter(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Scraps and things, heaped on each other."""
    heap = _scrap(pixels, rng)
    for _ in range(rng.integers(0, 12)):
        outline = oval(
            rng.uniform(30, 194, 2), rng.uniform(12, 110), rng.uniform(12, 110), rng.choice([2, 8])
        ).astype(np.int32)
        shape = cv2.fillPoly(np.zeros(heap.shape[:2], np.uint8), [outline], 1)
        heap = np.where(shape[..., None], _scrap(pixels, rng), heap)
    usual = geometry.transform_points(geometry.FRAME_LANDMARKS, geometry.FRAME_TO_CROP)
    for _ in range(rng.integers(0, 3)):
        heap = covers.draw("object", heap, usual, rng)[0]
    return heap


def _doodle(behind: Pixels, rng: np.random.Generator) -> Pixels:
    """Cloth, noise, or two dots over a line: a socket, a smiley, the front of a car."""
    canvas = Canvas(behind, geometry.FRAME_LANDMARKS, rng)
    if canvas.chance(0.6):
        canvas.paint(
            canvas.cloth() if canvas.chance(0.5) else canvas.colour(), np.ones((CROP_SIDE, CROP_SIDE))
        )
    if canvas.chance(0.2):
        blotches = np.dstack([canvas.noise(size) for size in [int(rng.integers(5, 120))] * 3])
        canvas.paint(
            128 + 60 * blotches[..., [0, 1, 2] if canvas.chance(0.5) else [0]], np.ones_like(canvas.hidden)
        )
    elif canvas.chance(0.85):
        ground = canvas.colour() if canvas.chance(0.5) else np.array([230, 180, 150]) * rng.uniform(0.4, 1.1)
        head = canvas.filled(
            oval([56, 66], rng.uniform(75, 120), rng.uniform(95, 130), rng.choice([2, 2, 8]))
        )
        canvas.paint(ground * (canvas.light()[..., None] if canvas.chance(0.5) else 1), head)
        ink, (wide, high), whites = (
            canvas.colour() * rng.uniform(0, 0.5),
            rng.uniform(4, 17, 2),
            canvas.chance(0.3),
        )
        for eye in geometry.FRAME_LANDMARKS[:2]:
            canvas.paint(np.full(3, 245), whites * canvas.filled(oval(eye, wide * 1.8, high * 1.3)))
            canvas.paint(ink, canvas.filled(oval(eye, wide, high)))
        across = np.linspace(-1, 1, 9)
        mouth = np.c_[56 + across * rng.uniform(4, 26), 93 - rng.uniform(-4, 12) * across**2]
        canvas.paint(ink, canvas.stroked(mouth, rng.uniform(1, 9)))
        canvas.paint(
            ink, canvas.chance(0.4) * canvas.stroked([[56, 60], [rng.uniform(50, 57), 74]], rng.uniform(1, 5))
        )
    layer = cv2.GaussianBlur(canvas.layer, (0, 0), rng.uniform(0.4, 2.5))
    return np.clip(behind * (1 - layer[..., 3:]) + layer[..., :3], 0, 255).astype(np.uint8)
