"""Covers and flaws drawn on the public photos, saved as files so that every program reads the same pixels."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from demiface import geometry, pipeline
from demiface.evaluation.protocols import Sample
from demiface.executors import workers
from demiface.io import sources
from demiface.synthetic import covers, flaws
from demiface.types import Face, Pixels

LONGER_SIDE = 400
"""The London set is published at 1,350 pixels, far more than a door camera gives."""


def swirled(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    rows, columns = np.indices(pixels.shape[:2], np.float32) - len(pixels) / 2
    points = columns + 1j * rows
    points *= np.exp(1j * rng.uniform(0.4, 0.9) * np.exp(-((abs(points) / (0.25 * len(pixels))) ** 2)))
    points += (1 + 1j) * len(pixels) / 2
    return cv2.remap(pixels, np.float32(points.real), np.float32(points.imag), cv2.INTER_LINEAR)


def fringed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Colour planes that do not line up."""
    shift = rng.integers(3, 7, 2)
    return np.dstack([np.roll(pixels[..., plane], (plane - 1) * shift, (0, 1)) for plane in range(3)])


def watermarked(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    ink = pixels.copy()
    for row in range(int(rng.integers(20, 40)), len(pixels), 36):
        cv2.putText(ink, "SPECIMEN SPECIMEN", (0, row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
    return cv2.addWeighted(pixels, 0.55, ink, 0.45, 0)


def embossed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    relief = pixels.astype(np.float32) - np.roll(pixels, rng.integers(1, 4, 2), (0, 1))
    return np.clip(0.6 * pixels + 50 + 1.5 * relief, 0, 255).astype(np.uint8)


UNSEEN_FLAWS = {flaw.__name__: flaw for flaw in (swirled, fringed, watermarked, embossed)}
"""The reference faces show none of these, and no quality measure is meant for them. Keep it so."""
assert not UNSEEN_FLAWS.keys() & flaws.FLAWS.keys()
ALL_FLAWS = flaws.FLAWS | UNSEEN_FLAWS


def truth_of(photo: Sample) -> Path:
    """The picture of what a drawn cover hides."""
    return photo.path.with_suffix(".truth.png")


class Studio:
    """Its methods return a changed photo's path at once. `finish` then draws the files that are missing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._jobs: dict[Path, Callable[[Path], Pixels]] = {}

    def plain(self, photo: Sample) -> Sample:
        return self._changed(photo, "plain", lambda _: _read(photo))

    def covered(self, photo: Sample, kind: str) -> Sample:
        return self._changed(photo, kind, partial(_covered, photo, kind))

    def at_a_kiosk(self, photo: Sample) -> Sample:
        return self._changed(photo, "kiosk", lambda _: _at_a_kiosk(photo))

    def flawed(self, photo: Sample, flaw: str, camera: int) -> Sample:
        """The head, cut out and given a flaw. Photos of one `camera` have the very same flaw."""
        return self._changed(photo, f"{flaw}-{camera}", lambda _: _flawed(photo, flaw, camera))

    def finish(self, wanted: set[Path]) -> None:
        list(workers.each(self._make, [path for path in self._jobs if path in wanted and not path.exists()]))

    def _changed(self, photo: Sample, change: str, make: Callable[[Path], Pixels]) -> Sample:
        path = (self._folder / change / photo.name).with_suffix(".png")
        self._jobs[path] = make
        return replace(photo, name=f"{change}/{photo.name}", path=path)

    def _make(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        Image.fromarray(self._jobs[path](path)).save(draft, "PNG", compress_level=0)
        draft.replace(path)


def _read(photo: Sample) -> Pixels:
    image = Image.fromarray(sources.read(photo.path))
    image.thumbnail((LONGER_SIDE, LONGER_SIDE), Image.Resampling.LANCZOS)
    return np.asarray(image)


_faces: dict[Path, Face] = {}


def _with_face(photo: Sample) -> tuple[Pixels, Face]:
    pixels = _read(photo)
    if photo.path not in _faces:
        found = pipeline.load("deep").detector(pixels, "central")
        if not found:
            raise SystemExit(f"{photo.path} has no face to draw on.")
        _faces[photo.path] = found[0]
    return pixels, _faces[photo.path]


def _seeded(*words: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(" ".join(map(str, words)).encode()))


def _covered(photo: Sample, kind: str, path: Path) -> Pixels:
    pixels, face = _with_face(photo)
    pixels, hidden = covers.draw(kind, pixels, face.landmarks, _seeded(photo.name, kind))
    Image.fromarray(hidden).save(truth_of(replace(photo, path=path)))
    return pixels


def _at_a_kiosk(photo: Sample) -> Pixels:
    """A mask and a cap, through a small, soft, dim and noisy webcam."""
    (pixels, face), rng = _with_face(photo), _seeded(photo.name, "kiosk")
    for kind in ("mask", "cap"):
        pixels = covers.draw(kind, pixels, face.landmarks, rng)[0]
    small = cv2.GaussianBlur(
        cv2.resize(pixels, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA), (0, 0), 0.9
    )
    dim = np.clip(small * [0.75, 0.7, 0.6] + rng.normal(0, 4, small.shape), 0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", dim, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR)


def _flawed(photo: Sample, flaw: str, camera: int) -> Pixels:
    return ALL_FLAWS[flaw](geometry.cut(*_with_face(photo)).pixels, _seeded(flaw, camera))
