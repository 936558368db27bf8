"""Hard negatives: crops that hold no face, though a detector may take them for one."""

from collections.abc import Sequence

import cv2
import numpy as np

from demiface import geometry
from demiface.detection.aligner import halved
from demiface.detection.hog import BoxDetector
from demiface.detection.scanning import Scan
from demiface.detection.yunet import YuNet
from demiface.synthetic import covers, flaws
from demiface.synthetic.canvas import Canvas, oval
from demiface.types import CROP_SIDE, Face, Floats, Pixels
from training import labels
from training.run import Run

EACH = 7
# A balaclava or a helmet counts as a face, whatever is behind it.
_EMPTY_COVERS = ("sunglasses", "mask", "scarf", "hand", "cap", "object", "headscarf", "spectacles", "beard")
_USUAL = geometry.transform_points(geometry.FRAME_LANDMARKS, geometry.FRAME_TO_CROP)


def collect(run: Run) -> None:
    """Keep halved crops (photos, EACH, 112, 112, 3) as `negatives-half`."""
    yunet, hog = YuNet(run.yunet), BoxDetector()
    photos = [
        photo
        for photo in labels.photos(run)
        if not photo.held_out and photo.path.is_relative_to(run.data / "people")
    ]
    rows = (
        {"half": _negatives(photo.pixels(), yunet, hog, run.rng("negatives", row))}
        for row, photo in enumerate(photos)
    )
    run.tabulate("negatives", rows, len(photos))


def _negatives(pixels: Pixels, yunet: YuNet, hog: BoxDetector, rng: np.random.Generator) -> Pixels:
    faces = [face.landmarks for face in labels.sure_faces(yunet, Scan.of(pixels))]
    frames = [geometry.frame_on(landmarks) for landmarks in faces]
    # The detector's own mistakes first, then anywhere.
    places = [((box[:2] + box[2:]) / 2, (box[2] - box[0]) / 90) for box in hog(pixels)[0]]
    crops: list[Pixels] = []
    while len(crops) < EACH - 1:
        anywhere = rng.uniform(0.12, 0.88, 2) * pixels.shape[1::-1], rng.uniform(0.2, 0.9)
        centre, scale = places.pop(0) if places else anywhere
        if not any(_is_at(frame, centre, scale) for frame in frames):
            landmarks = (geometry.FRAME_LANDMARKS - [56, 70]) * scale + centre
            crops.append(geometry.cut(pixels, Face((0, 0, 1, 1), landmarks, 0)).pixels)
    crops[-1] = _doodle(crops[-1], rng)
    crops[-2] = covers.draw(str(rng.choice(_EMPTY_COVERS)), crops[-2], _USUAL, rng)[0]
    crops[-3] = _round_thing(scrap(pixels, faces, rng), crops[-3], rng)
    crops.append(_clutter(pixels, faces, rng))
    return np.array([_like_a_sample(halved(crop), rng) for crop in crops])


def _like_a_sample(half: np.ndarray, rng: np.random.Generator) -> Pixels:
    """Give a negative the flaws and tight crops that faces get, or the aligner would learn from those."""
    if rng.random() < 0.2:
        half = list(flaws.FLAWS.values())[rng.integers(len(flaws.FLAWS))](half, rng)
    if rng.random() < 0.3:
        frame = (rng.normal([56, 63], 3).tolist(), (rng.uniform(36, 90) * rng.uniform(1, 1.3, 2)).tolist())
        corners = cv2.boxPoints((*frame, rng.normal(0, 8))).astype(np.int32)
        inside = cv2.fillPoly(np.zeros(half.shape[:2], np.uint8), [corners], 1)
        half = cv2.copyTo(half, inside, np.full_like(half, rng.choice([0, 128, 255], p=[0.88, 0.06, 0.06])))
    return half


def _is_at(face: Floats, centre: Floats, scale: float) -> bool:
    size = geometry.scale_of(face)
    near = np.linalg.norm(geometry.transform_points(np.array([56.0, 70.0]), face) - centre) < 40 * max(
        size, scale
    )
    return bool(near and 0.42 < scale / size < 2.4)


def scrap(pixels: Pixels, faces: Sequence[Floats], rng: np.random.Generator) -> Pixels:
    """(224, 224, 3): a piece of a photo away from these landmarks, such as clothing, turned and tiled."""
    side = round(min(pixels.shape[:2]) * rng.uniform(0.2, 0.36))
    corners = rng.integers(0, np.array(pixels.shape[1::-1]) - side, (4, 2))
    points = np.concatenate([*faces, np.full((1, 2), np.inf)])
    left, top = corners[np.abs(corners[:, None] + side / 2 - points).max(2).min(1).argmax()]
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), np.exp(rng.uniform(-0.3, 1.2)))
    turn[:, 2] += (CROP_SIDE - side) / 2 + rng.normal(0, 20, 2)
    piece = pixels[top : top + side, left : left + side]
    return np.asarray(cv2.warpAffine(piece, turn, (CROP_SIDE, CROP_SIDE), borderMode=cv2.BORDER_REFLECT))


def _round_thing(piece: Pixels, behind: Pixels, rng: np.random.Generator) -> Pixels:
    """A cup, a coin, a wheel or a flower: a scrap wound around a point."""
    piece = piece[: rng.integers(2, CROP_SIDE)]
    strip = cv2.resize(np.concatenate([piece, piece[::-1]] * int(rng.integers(1, 5))), (CROP_SIDE, CROP_SIDE))
    centre, radius = rng.normal(116, 12, 2).tolist(), rng.uniform(55, 130)
    wound = cv2.warpPolar(
        strip, (CROP_SIDE, CROP_SIDE), centre, radius, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    )
    inside = (
        np.hypot(np.arange(CROP_SIDE) - centre[0], np.arange(CROP_SIDE)[:, None] - centre[1]) < radius - 1
    )
    return np.where(inside[..., None], wound, behind)


def _clutter(pixels: Pixels, faces: Sequence[Floats], rng: np.random.Generator) -> Pixels:
    """Scraps and things, heaped on each other."""
    heap: np.ndarray = scrap(pixels, faces, rng)
    for _ in range(rng.integers(0, 8)):
        outline = oval(
            rng.uniform(30, 194, 2), rng.uniform(12, 110), rng.uniform(12, 110), rng.choice([2, 8])
        ).astype(np.int32)
        shape = cv2.fillPoly(np.zeros(heap.shape[:2], np.uint8), [outline], 1)
        heap = cv2.copyTo(scrap(pixels, faces, rng), shape, heap)
    for _ in range(rng.integers(0, 2)):
        heap = covers.draw("object", heap, _USUAL, rng)[0]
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
    return covers.under(canvas.layer(rng.uniform(0.4, 2.5)), behind)
