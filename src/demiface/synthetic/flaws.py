"""Simulated flaws of a lens, the lighting, a sensor or image processing.

Each flaw takes and returns RGB bytes (height, width, 3) of a head that roughly fills the picture. Two random
generators in the same state give the same flaw.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from demiface.types import Floats, Pixels

Flaw = Callable[[Pixels, Generator], Pixels]


def _bytes(values: np.ndarray) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8)


def _grid(pixels: Pixels) -> tuple[Floats, Floats]:
    """Each pixel's x and y, from −1 to 1."""
    height, width = pixels.shape[:2]
    x, y = np.meshgrid(
        np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height, dtype=np.float32)
    )
    return x, y


def _remapped(pixels: Pixels, x: Floats, y: Floats) -> Pixels:
    height, width = pixels.shape[:2]
    columns, rows = (
        ((x + 1) * (width - 1) / 2).astype(np.float32),
        ((y + 1) * (height - 1) / 2).astype(np.float32),
    )
    return np.asarray(cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def _blur(values: np.ndarray, share: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), share * len(values))


def _radial(pixels: Pixels, rng: Generator, power: float) -> Pixels:
    x, y = _grid(pixels)
    across, down = rng.normal(0, 0.07), rng.normal(0.05, 0.1)
    stretch = (((x - across) ** 2 + (y - down) ** 2 + 0.02) / 0.8) ** (power / 2)
    return _remapped(pixels, across + (x - across) * stretch, down + (y - down) * stretch)


def barrel(pixels: Pixels, rng: Generator) -> Pixels:
    """A wide-angle lens close to the face."""
    return _radial(pixels, rng, rng.uniform(0.15, 0.9))


def bulged(pixels: Pixels, rng: Generator) -> Pixels:
    """The middle, or any one feature, too large or too small: a milder lens, or a retouching filter."""
    x, y = _grid(pixels)
    across, down, width = rng.normal(0, 0.05), rng.uniform(-0.3, 0.55), rng.uniform(0.35, 0.9)
    near = np.exp(-(((x - across) * rng.choice([1, 1, 0.4])) ** 2 + (y - down) ** 2) / width**2)
    stretch = 1 + rng.choice([-0.55, -0.55, 0.7]) * rng.uniform(0.5, 1) * near
    return _remapped(pixels, across + (x - across) * stretch, down + (y - down) * stretch)


def pincushion(pixels: Pixels, rng: Generator) -> Pixels:
    return _radial(pixels, rng, -rng.uniform(0.12, 0.45))


def stretched(pixels: Pixels, rng: Generator) -> Pixels:
    """The wrong aspect ratio."""
    x, y = _grid(pixels)
    factor = rng.uniform(1.15, 1.7)
    return _remapped(pixels, x * factor, y) if rng.random() < 0.5 else _remapped(pixels, x, y * factor)


def keystone(pixels: Pixels, rng: Generator) -> Pixels:
    """A camera far above, below or beside the face, or a print held aslant."""
    x, y = _grid(pixels)
    angle = rng.choice([0, 0.5, 0.5, 1, 1.5, 1.5]) * np.pi + rng.normal(0, 0.2)
    depth = 1 + rng.uniform(0.2, 0.55) * (x * np.cos(angle) + y * np.sin(angle))
    return _remapped(pixels, x / depth, y / depth)


def sheared(pixels: Pixels, rng: Generator) -> Pixels:
    """A rolling shutter on a moving face."""
    x, y = _grid(pixels)
    return _remapped(pixels, x + rng.choice([-1, 1]) * rng.uniform(0.12, 0.45) * y, y)


def rippled(pixels: Pixels, rng: Generator) -> Pixels:
    """Uneven glass, a creased print or a beauty filter."""
    x, y = _grid(pixels)
    bumps = rng.normal(0, rng.uniform(0.03, 0.09), (*rng.integers(3, 8, 2), 2)).astype(np.float32)
    shift = cv2.resize(bumps, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return _remapped(pixels, x + shift[..., 0], y + shift[..., 1])


def banded(pixels: Pixels, rng: Generator) -> Pixels:
    """Rows or columns stretched and squeezed in turn: ribbed glass, or a rolling shutter that vibrates."""
    x, y = _grid(pixels)
    depth, frequency, phase = rng.uniform(0.05, 0.1), rng.uniform(4, 9), rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.75:
        return _remapped(pixels, x, y + depth * np.sin(frequency * y + phase))
    return _remapped(pixels, x + depth * np.sin(frequency * x + phase), y)


def defocused(pixels: Pixels, rng: Generator) -> Pixels:
    return _blur(pixels, rng.uniform(0.008, 0.032))


def shaken(pixels: Pixels, rng: Generator) -> Pixels:
    """A smear along a line, or a double image."""
    reach, angle = rng.uniform(0.02, 0.07) * len(pixels), rng.uniform(0, np.pi)
    half = int(reach) + 1
    kernel = np.zeros((2 * half + 1,) * 2, np.float32)
    along = np.linspace(-reach, reach, 40) if rng.random() < 0.75 else np.array([-reach, reach]) / 2
    np.add.at(kernel, tuple(np.round(half + along * turn(angle)).astype(int) for turn in (np.sin, np.cos)), 1)
    return np.asarray(cv2.filter2D(pixels, -1, kernel / kernel.sum()))


def coarse(pixels: Pixels, rng: Generator) -> Pixels:
    """A small photo enlarged, smoothly or in blocks."""
    factor = rng.uniform(16, 50) / len(pixels)
    small = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    way = cv2.INTER_NEAREST if rng.random() < 0.6 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(small, pixels.shape[1::-1], interpolation=way))


def compressed(pixels: Pixels, rng: Generator) -> Pixels:
    file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(3, 25))])[1]
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))


def noisy(pixels: Pixels, rng: Generator) -> Pixels:
    strength, channels = rng.uniform(8, 40), rng.choice([1, 3])
    # Noise differs from one photo to the next, even through one camera.
    grain = np.random.default_rng(int(pixels.sum())).standard_normal(
        (*pixels.shape[:2], channels), np.float32
    )
    return _bytes(pixels + strength * grain)


def dark(pixels: Pixels, rng: Generator) -> Pixels:
    dim = (pixels / np.float32(255)) ** rng.uniform(1, 2.5) * rng.uniform(20, 130)
    return _bytes(dim + (noisy(pixels, rng).astype(np.float32) - pixels) * rng.uniform(0, 0.2))


def bright(pixels: Pixels, rng: Generator) -> Pixels:
    return _bytes(pixels * np.float32(rng.uniform(1.3, 2.4)) + rng.uniform(0, 40))


def hazy(pixels: Pixels, rng: Generator) -> Pixels:
    """Backlight, or a dirty lens."""
    share = np.float32(rng.uniform(0.4, 0.85))
    return _bytes(pixels * (1 - share) + share * (0.5 * _blur(pixels, 0.08) + rng.uniform(20, 130)))


def side_lit(pixels: Pixels, rng: Generator) -> Pixels:
    x, y = _grid(pixels)
    angle = rng.uniform(0, 2 * np.pi)
    ramp = np.tanh((x * np.cos(angle) + y * np.sin(angle)) / rng.uniform(0.05, 0.6))
    return _bytes(pixels * (0.85 + rng.uniform(0.4, 0.8) * ramp)[..., None])


def dappled(pixels: Pixels, rng: Generator) -> Pixels:
    """Patches of shadow and glare."""
    patches = rng.normal(0, rng.uniform(0.15, 0.45), rng.integers(3, 12, 2)).astype(np.float32)
    light = np.exp(cv2.resize(patches, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC))
    return _bytes(pixels * light[..., None])


def tinted(pixels: Pixels, rng: Generator) -> Pixels:
    """A coloured lamp, or the wrong white balance."""
    return _bytes(pixels * np.exp(rng.normal(-0.1, 0.4, 3)).astype(np.float32))


def harsh(pixels: Pixels, rng: Generator) -> Pixels:
    """Too much sharpening or local contrast."""
    values = pixels.astype(np.float32)
    return _bytes(values + rng.uniform(1, 4) * (values - _blur(values, rng.uniform(0.008, 0.06))))


def smoothed(pixels: Pixels, rng: Generator) -> Pixels:
    """Noise reduction that leaves the skin like wax."""
    return np.asarray(cv2.medianBlur(pixels, 2 * int(rng.uniform(0.02, 0.045) * len(pixels)) + 1))


def photocopied(pixels: Pixels, rng: Generator) -> Pixels:
    """Few grey levels, perhaps through a halftone screen."""
    rows, columns = np.indices(pixels.shape[:2]) * rng.uniform(100, 250) / len(pixels)
    screen = np.sin(rows + columns) * np.sin(rows - columns) * rng.choice([0, 0.5])
    step = 255 / rng.integers(1, 5)
    grey = np.round(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) / step + screen) * step
    return _bytes(np.dstack([grey] * 3))


def striped(pixels: Pixels, rng: Generator) -> Pixels:
    """Scan lines, the moiré of a screen, or the print over an ID card's portrait."""
    x, y = _grid(pixels)
    angle = rng.choice([np.pi / 2, rng.uniform(0, np.pi)])
    waves = np.sin((x * np.cos(angle) + y * np.sin(angle)) * rng.uniform(12, 120))
    return _bytes(pixels * (1 + rng.uniform(0.1, 0.45) * waves)[..., None])


def sketched(pixels: Pixels, rng: Generator) -> Pixels:
    """Edges on white, as a laser-engraved card or a drawing has them."""
    values = pixels.astype(np.float32) + 8
    return _bytes(240 * (values / _blur(values, rng.uniform(0.02, 0.08))) ** rng.uniform(1, 2.5))


def toned(pixels: Pixels, rng: Generator) -> Pixels:
    """Another tone curve, as of an infrared camera, and at worst a negative."""
    knots = np.sort(rng.uniform(0, 255, 5))
    curve = np.interp(np.arange(256), np.linspace(0, 255, 5), knots[::-1] if rng.random() < 0.3 else knots)
    return _bytes(curve)[pixels]


def framed(pixels: Pixels, rng: Generator) -> Pixels:
    """A tight crop, or a dark or light surround."""
    x, y = _grid(pixels)
    squareness = rng.choice([2, 20])
    outside = abs(x / rng.uniform(0.5, 0.8)) ** squareness + abs(y / rng.uniform(0.55, 0.9)) ** squareness > 1
    return np.where(outside[..., None], np.uint8(rng.choice([0, 128, 255])), pixels)


LENSES: tuple[Flaw, ...] = (barrel, bulged, pincushion, stretched, keystone, sheared, rippled, banded)
FLAWS: dict[str, Flaw] = {
    flaw.__name__: flaw
    for flaw in (
        *LENSES,
        *(defocused, shaken, coarse, compressed, noisy, smoothed),
        *(dark, bright, hazy, side_lit, dappled, tinted),
        *(harsh, photocopied, striped, sketched, toned, framed),
    )
}


def coloured(grey: Pixels, rng: Generator) -> Pixels:
    """Tint a grey photo (height, width) with a random skin colour, and return it as RGB."""
    warmth = rng.uniform(0.12, 0.3)
    levels = np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.8, 1.5)
    return _bytes(255 * levels * [1 + warmth, 1 - 0.25 * warmth, 1 - warmth * rng.uniform(0.6, 1.3)])[grey]
