"""A picture on a sheet that is bent and held before a pinhole camera."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.liveness.rooms import HEIGHT, SIZE, WIDTH, over

_COARSE = 4
_ALONG = np.linspace(-12, 12, 481)
"""Places across the sheet's straight lines. All lengths here are in distances between the pictured eyes."""


@dataclass(frozen=True)
class Picture:
    """RGBA `pixels`, the place between its `eyes`, and the pixels from one eye to the other."""

    pixels: np.ndarray
    eyes: np.ndarray
    unit: float


def profile(curvature=0.0, crease=0.0, crease_at=0.0, wave=0.0, wavelength=3.0):
    """The sheet's slope, in radians, at each place across it. Paper bends but does not stretch."""
    slope = curvature * _ALONG + crease * np.tanh((_ALONG - crease_at) / 0.1)
    return np.clip(slope + wave * np.sin(2 * np.pi * (_ALONG - crease_at) / wavelength), -1.5, 1.5)


def held(scene, picture, place, unit, turn, slopes, ruling=0.0, twist=0.0, focal=450.0, shine=0.0):
    """The scene behind the sheet, whose eyes are at `place` and `unit` pixels apart.

    `turn` is yaw, pitch and roll in degrees. The sheet is straight along lines `ruling` degrees from upright.
    `twist` adds a smooth warp, as from two hands or a rolling shutter, and `shine` a highlight.
    """
    across, deep = (np.cumsum(part(slopes)) * (_ALONG[1] - _ALONG[0]) for part in (np.cos, np.sin))
    across, deep = across - across[len(across) // 2], deep - deep[len(deep) // 2]
    pose = (
        Rotation.from_euler("yxz", turn, degrees=True) * Rotation.from_euler("z", ruling, degrees=True)
    ).as_matrix()
    middle = np.array(SIZE) / 2
    camera = -np.r_[place - middle, focal] / unit @ pose
    columns, rows = np.meshgrid(*((np.arange(side // _COARSE) + 0.5) * _COARSE - 0.5 for side in SIZE))
    rays = np.dstack([columns - middle[0], rows - middle[1], np.full_like(rows, focal)]) @ pose

    # Seen along its straight lines the sheet is a curve, so a ray's bearing tells where it lands.
    bearings, centre = np.arctan2(across - camera[0], deep - camera[2]), len(_ALONG) // 2
    bearings = np.r_[
        np.minimum.accumulate(bearings[centre::-1])[:0:-1], np.maximum.accumulate(bearings[centre:])
    ]
    bearing = np.arctan2(rays[..., 0], rays[..., 2])
    u = np.interp(bearing, bearings, _ALONG)
    reach = np.hypot(np.interp(u, _ALONG, across) - camera[0], np.interp(u, _ALONG, deep) - camera[2])
    v = camera[1] + rays[..., 1] * reach / np.hypot(rays[..., 0], rays[..., 2])
    flat = (u + 1j * v) * np.exp(1j * np.radians(ruling))
    flat += twist * (flat.real * flat.imag + 0.3j * flat.real**2)
    source = np.dstack([flat.real, flat.imag]) * picture.unit + picture.eyes

    facing = np.interp(u, _ALONG, slopes) - np.radians(turn[0])
    light = 0.75 + 0.25 * np.cos(facing - 0.4)
    glare = shine * np.exp(-(((facing + 0.25 * u) / 0.3) ** 2) - ((v + turn[1] / 8) / 2) ** 2)
    source, light, glare = (cv2.resize(np.float32(each), (WIDTH, HEIGHT)) for each in (source, light, glare))
    pixels = picture.pixels
    if picture.unit > 1.3 * unit:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 * picture.unit / unit)
    seen = cv2.remap(pixels, source, None, cv2.INTER_LINEAR)
    lit = np.float32(cv2.cvtColor(seen, cv2.COLOR_RGBA2RGB)) * cv2.merge([light] * 3) + cv2.merge([glare] * 3)
    return over(scene, lit, seen[..., 3] / np.float32(255))
