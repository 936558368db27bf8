"""A transparent layer over a face's crop, and tools to draw on it. Coordinates are in the face frame."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from demiface import geometry
from demiface.types import CROP_SIDE, Floats, Pixels

_SIZE = (CROP_SIDE, CROP_SIDE)
_SCALE, _MARGIN = geometry.FRAME_TO_CROP[0, 0], geometry.FRAME_TO_CROP[0, 2]
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Textures:
    """Real pictures to paint with, RGB (224, 224, 3): any `fabric`, and the crop of another `face`."""

    fabric: Pixels
    face: Pixels


class Canvas:
    """`behind` is the crop's pixels, and `landmarks` (5, 2) are in the face frame.

    A shape is an array (224, 224) of opacities from 0 to 1. `hidden` is the shape of all that hides the face.
    """

    def __init__(
        self, behind: Pixels, landmarks: Floats, rng: np.random.Generator, textures: Textures | None = None
    ) -> None:
        self.behind, self.landmarks, self.rng, self.textures = behind, landmarks, rng, textures
        # Colours are kept as planes: numpy is slow along a last axis of three.
        self._planes = np.zeros((4, *_SIZE), np.float32)
        self.hidden = np.zeros(_SIZE, np.float32)
        self.x = ((np.arange(CROP_SIDE) - _MARGIN) / _SCALE).astype(np.float32)[None, :]
        self.y = self.x.T
        self.skin = np.median(behind[115:150:2, 85:140:2].reshape(-1, 3), axis=0).astype(np.float32)
        # How far the nose stands to one side of the eyes, which is how far the head is turned.
        self.turn = float(landmarks[2, 0] - landmarks[:2, 0].mean())

    def layer(self, blur: float) -> Pixels:
        """What is painted, as premultiplied RGBA bytes (224, 224, 4), blurred by `blur` pixels."""
        *colour, opacity = self._planes
        sharp = cv2.convertScaleAbs(cv2.merge([*colour, 255 * opacity]))
        return np.asarray(cv2.GaussianBlur(sharp, (0, 0), blur))

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def paint(self, colour: Floats, alpha: Floats, hides: Floats | None = None) -> None:
        """Paint a colour (3,) or a texture (224, 224, 3) with opacity `alpha`. Add `hides` to `hidden`."""
        if len(rows := np.flatnonzero(alpha.any(1))):
            band = slice(rows[0], rows[-1] + 1)
            planes, alpha = self._planes[:, band], alpha[band].astype(np.float32)
            colour = colour[:, None, None] if colour.ndim == 1 else colour[band].transpose(2, 0, 1)
            planes *= 1 - alpha
            planes[:3] += np.clip(colour, 0, 255).astype(np.float32) * alpha
            planes[3] += alpha
        if hides is not None:
            self.hidden = np.maximum(self.hidden, hides)

    def cover(self, colour: Floats, shape: Floats) -> None:
        """Paint something opaque, with the shadow that it casts."""
        shadow = cv2.GaussianBlur(
            np.roll(shape, self.rng.integers(0, 5), 0), (0, 0), self.rng.uniform(1.5, 4)
        )
        self.paint(np.zeros(3), shadow * self.rng.uniform(0, 0.5))
        self.paint(colour, shape, hides=shape)

    def filled(self, points: Floats | list) -> Floats:
        image = np.zeros(_SIZE, np.uint8)
        cv2.fillPoly(image, [_fixed_point(points)], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        return image.astype(np.float32) / 255

    def stroked(self, points: Floats | list, width: float, closed: bool = False) -> Floats:
        image = np.zeros(_SIZE, np.uint8)
        thickness = max(1, round(width * _SCALE))
        cv2.polylines(image, [_fixed_point(points)], closed, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        return image.astype(np.float32) / 255

    def noise(self, across: int, down: int | None = None) -> Floats:
        """Smooth noise of about unit size, with this many bumps across and down."""
        coarse = self.rng.standard_normal((down or across, across), np.float32)
        return np.asarray(cv2.resize(coarse, _SIZE, interpolation=cv2.INTER_CUBIC), np.float32)

    def ramp(self, angle: float) -> Floats:
        """Each pixel's signed distance from the middle of the face, along a direction in radians."""
        return (self.x - 56) * np.float32(np.cos(angle)) + (self.y - 70) * np.float32(np.sin(angle))

    def colour(self) -> Floats:
        """A random RGB colour. Black, white and surgical blue are the likeliest, as on real covers."""
        rng, choice = self.rng, self.rng.random()
        if choice < 0.22:
            hue, saturation, value = rng.random(), rng.uniform(0, 0.4), rng.uniform(0.02, 0.22)
        elif choice < 0.4:
            hue, saturation, value = rng.random(), rng.uniform(0, 0.1), rng.uniform(0.7, 1)
        elif choice < 0.55:
            hue, saturation, value = rng.uniform(0.45, 0.62), rng.uniform(0.1, 0.5), rng.uniform(0.6, 1)
        else:
            hue, saturation, value = rng.random(), rng.random(), rng.uniform(0.15, 1)
        return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value), np.float32)

    def cloth(self) -> Floats:
        """A random fabric (224, 224, 3): plain, striped, checked or printed, with folds and uneven light."""
        rng, choice = self.rng, self.rng.random()
        angle = np.pi / 2 + rng.normal(0, 0.15) if self.chance(0.5) else rng.uniform(0, np.pi)
        bend = self.noise(4) * rng.uniform(0, 4)
        period = rng.uniform(0.4, 3)
        if choice < 0.55:
            pattern = np.zeros(_SIZE, np.float32)
        elif choice < 0.75:
            pattern = np.sin((self.ramp(angle) + bend) / period)
            if self.chance(0.5):
                pattern *= np.sin((self.ramp(angle + np.pi / 2) + bend) / period)
            pattern = np.clip(pattern * 3, 0, 1) * rng.uniform(0.2, 1)
        else:
            pattern = np.clip((self.noise(int(rng.integers(6, 50))) - rng.uniform(0, 1.3)) * 6, 0, 1)
        ground, ink = self.colour(), self.colour()
        pleats = (self.y + bend - rng.uniform(-0.004, 0.008) * (self.x - 56 - self.turn) ** 2) / rng.uniform(
            5, 14
        )
        folds = (
            rng.uniform(0, 0.25) * self.chance(0.5) * (pleats % 1 - 0.5)
            + rng.uniform(0, 0.14) * self.noise(int(rng.integers(4, 12)), int(rng.integers(6, 28)))
            + rng.uniform(0, 0.08) * self.noise(int(rng.integers(60, 160)))
        )
        sheen = rng.uniform(0, 6) * self.noise(8, 14)
        dyed = ground[:, None, None] + pattern.astype(np.float32) * (ink - ground)[:, None, None]
        if self.textures and self.chance(0.3):
            dyed = np.ascontiguousarray(self.textures.fabric.transpose(2, 0, 1), np.float32)
        return (dyed * (self.light() + folds) + sheen).transpose(1, 2, 0)

    def light(self) -> Floats:
        """Random brightness factors (224, 224), which fall off towards the sides of the face."""
        rng = self.rng
        falloff = rng.uniform(0, 0.4) * np.minimum(((self.x - 56 - self.turn) / 50) ** 2, 1.5)
        return 1 - falloff + self.ramp(rng.uniform(0, 2 * np.pi)) * rng.uniform(0, 0.006)


def _fixed_point(points: Floats | list) -> np.ndarray:
    return np.round((np.asarray(points) * _SCALE + _MARGIN) * 2**_SUBPIXEL_BITS).astype(np.int32)


def rounded(points: Floats | list, times: int = 2) -> Floats:
    """Round a polygon by cutting off its corners, `times` times (Chaikin's algorithm)."""
    corners = np.asarray(points, np.float64)
    for _ in range(times):
        following = np.roll(corners, -1, 0)
        corners = np.stack([0.75 * corners + 0.25 * following, 0.25 * corners + 0.75 * following], 1).reshape(
            -1, 2
        )
    return corners


def oval(centre: Floats | list, width: float, height: float, squareness: float = 2) -> Floats:
    """Points (40, 2) on a superellipse. A `squareness` of 2 gives an ellipse, and more gives a rectangle."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    return np.sign(circle) * np.abs(circle) ** (2 / squareness) * [width / 2, height / 2] + centre


def turned(points: Floats | list, angle: float) -> Floats:
    return np.asarray(points) @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
