"""Simulated cameras and covers. Each changes the pixels of a crop, and treats every face alike."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from demiface.synthetic import covers, flaws
from demiface.types import CROP_SIDE, Crop

Change = Callable[[Crop], Crop]

_SIZE = (CROP_SIDE, CROP_SIDE)
_ROWS, _COLUMNS = np.indices(_SIZE, np.float32)


def _with_pixels(crop: Crop, values: np.ndarray) -> Crop:
    return replace(crop, pixels=np.clip(values, 0, 255).astype(np.uint8))


def _smooth_noise(rng: np.random.Generator, most_cells: int, channels: int = 1) -> np.ndarray:
    cells = rng.standard_normal((*rng.integers(3, most_cells, 2), channels), np.float32)
    return cv2.resize(cells, _SIZE, interpolation=cv2.INTER_CUBIC).reshape(*_SIZE, channels)


def _lighting(pixels: np.ndarray) -> np.ndarray:
    small = cv2.resize(pixels.astype(np.float32), (28, 28), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 2), _SIZE) + 10


def studio(seed: int, mean_face: np.ndarray) -> Change:
    """One backdrop and one lamp: each face's own lighting and white balance give way to the studio's."""
    rng = np.random.default_rng([1, seed])
    wall = rng.uniform(60, 240) + rng.normal(0, 12, 3) + 6 * _smooth_noise(rng, 6, 3)
    lamp = _lighting(mean_face) * np.exp(rng.normal(0, 0.06, 3) + 0.12 * _smooth_noise(rng, 5))
    radius = np.hypot((_COLUMNS - 112) / 76, (_ROWS - 108) / 108)
    on_head = np.clip((1 - radius) * 20, 0, 1)[..., None]

    def change(crop: Crop) -> Crop:
        relit = crop.pixels * (lamp / _lighting(crop.pixels)) ** 0.75
        return _with_pixels(crop, on_head * relit + (1 - on_head) * wall)

    return change


def another_sitting(crop: Crop) -> Crop:
    """The mirror image, slightly deformed. It stands in for a second photo taken a minute later."""
    shift = 1.5 * _smooth_noise(np.random.default_rng(int(crop.pixels.sum())), 9, 2)
    columns, rows = CROP_SIDE - 1 - _COLUMNS + shift[..., 0], _ROWS + shift[..., 1]
    landmarks = crop.landmarks[[1, 0, 2, 4, 3]] * [-1, 1] + [CROP_SIDE - 1, 0]
    return replace(crop, pixels=cv2.remap(crop.pixels, columns, rows, cv2.INTER_LINEAR), landmarks=landmarks)


def tight(crop: Crop) -> Crop:
    """The photo ends at the face's box, as it does when another program has cropped it."""
    left, top, width, height = 48, 42, 128, 156
    pixels = np.zeros_like(crop.pixels)
    pixels[top : top + height, left : left + width] = crop.pixels[top : top + height, left : left + width]
    return Crop(pixels, crop.landmarks, np.array([[1.0, 0, -left], [0, 1.0, -top]]), (width, height))


def cover(kind: str, style: int | None = None) -> Change:
    """With a `style`, everyone wears the very same cover. Without one, each photo gets its own."""

    def change(crop: Crop) -> Crop:
        rng = np.random.default_rng(int(crop.pixels.sum()) if style is None else 100 + style)
        return replace(crop, pixels=covers.draw(kind, crop.pixels, crop.landmarks, rng)[0])

    return change


def _marked(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lines across the face, as of a stamp, a hologram or scratched glass."""
    ink = np.exp(-((_smooth_noise(rng, 20) / rng.uniform(0.08, 0.25)) ** 2)) * rng.uniform(0.3, 0.7)
    return (pixels * (1 - ink) + ink * rng.choice([0, 255])).astype(np.uint8)


def _twisted(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A deformation of the face's parts that no lens of the reference makes."""
    shift = rng.uniform(2, 5) * _smooth_noise(rng, 12, 2)
    return cv2.remap(pixels, _COLUMNS + shift[..., 0], _ROWS + shift[..., 1], cv2.INTER_LINEAR)


def _filtered(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random filter: ghosts, relief or ringing."""
    kernel = rng.normal(0, 0.5, (7, 7)) * (rng.random((7, 7)) < 0.12)
    kernel[3, 3] += 1 - kernel.sum()
    return cv2.filter2D(pixels, -1, kernel)


FLAWS = [*flaws.FLAWS.values(), *(_marked, _twisted, _filtered) * 4]
"""The reference faces have met all but the last three kinds, which therefore count four times."""


def flawed(seed: int) -> Change:
    """The first seeds take each flaw alone. Later ones add a second, random flaw to it."""
    chosen = [FLAWS[seed % len(FLAWS)]]
    if seed >= len(FLAWS):
        chosen.append(FLAWS[np.random.default_rng(seed).integers(len(FLAWS))])

    def change(crop: Crop) -> Crop:
        pixels = crop.pixels
        for turn, flaw in enumerate(chosen):
            pixels = flaw(pixels, np.random.default_rng([2, seed, turn]))
        return replace(crop, pixels=pixels)

    return change
