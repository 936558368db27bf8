"""A cover and a camera, drawn at random, that can be applied alike to any number of people."""

from dataclasses import dataclass

import cv2
import numpy as np

from demiface.synthetic import covers
from demiface import geometry
from demiface.types import CROP_SIDE, Crop, Face, Floats, Mask, Pixels

COVERS = {"none": 0.22, "sunglasses": 0.25, "mask": 0.21, "scarf": 0.11, "hand": 0.12, "object": 0.09}
_NOT_COVER = {"beard": 0.07, "spectacles": 0.1, "cap": 0.1, "headscarf": 0.05}


@dataclass(frozen=True)
class Scene:
    """`cover` is one of COVERS. `style` seeds its looks, `camera` the camera's; None is the photo's own."""

    cover: str
    style: int
    camera: int | None = None
    dressed: bool = False

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Scene":
        cover = str(rng.choice(list(COVERS), p=list(COVERS.values())))
        style, camera = rng.integers(2**31, size=2).tolist()
        return cls(cover, style, camera if rng.random() < 0.55 else None, dressed=True)

    def shot(self, pixels: Pixels, landmarks: Floats) -> "Shot":
        rng = np.random.default_rng(self.style)
        kinds = [kind for kind, share in _NOT_COVER.items() if self.dressed and rng.random() < share]
        if self.cover != "none":
            kinds = [kind for kind in kinds if (kind, self.cover) != ("spectacles", "sunglasses")]
            kinds.append(self.cover)
            if self.dressed and self.cover in ("mask", "scarf") and rng.random() < 0.05:
                kinds.append("sunglasses")
        hidden = np.zeros(pixels.shape[:2], bool)
        for kind in kinds:
            pixels, more = covers.draw(kind, pixels, landmarks, rng)
            hidden |= more
        shot = Shot(pixels, landmarks, hidden)
        return shot if self.camera is None else _through(shot, np.random.default_rng(self.camera))


@dataclass(frozen=True)
class Shot:
    """A photo, with its true landmarks and the pixels that are truly hidden."""

    pixels: Pixels
    landmarks: Floats
    hidden: Mask

    def crop(self, landmarks: Floats) -> Crop:
        return geometry.cut(self.pixels, Face((0, 0, 1, 1), landmarks, 1.0))

    def hidden_in(self, crop: Crop) -> Pixels:
        return geometry.warp(self.hidden.astype(np.uint8) * 255, crop.to_photo, (CROP_SIDE, CROP_SIDE))


def _through(shot: Shot, rng: np.random.Generator) -> Shot:
    """Another lamp, lens, sensor and framing."""
    to_photo = geometry.frame_on(shot.landmarks)
    scale = geometry.scale_of(to_photo)
    height, width = shot.hidden.shape
    image: np.ndarray = shot.pixels.astype(np.float32) / 255
    if rng.random() < 0.5:
        angle, nose = rng.choice([0, np.pi, rng.uniform(0, 2 * np.pi)]), shot.landmarks[2]
        along = (np.arange(width) - nose[0]) * np.cos(angle) + (
            np.arange(height)[:, None] - nose[1]
        ) * np.sin(angle)
        side_light = 1 + rng.uniform(0.1, 0.7) * np.tanh(along / (scale * rng.uniform(6, 50)))
        image *= side_light.astype(np.float32)[..., None]
    image *= (np.exp(rng.normal(-0.08, 0.28)) * np.exp(rng.normal(0, 0.07, 3))).astype(np.float32)
    image = cv2.pow(np.minimum(image, 1), float(np.exp(rng.normal(0, 0.22))))
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    colourless = rng.random() < 0.3
    image = grey + (image - grey) * (0 if colourless else rng.uniform(0.6, 1.25))
    if (lens := rng.random()) < 0.35:
        image = cv2.GaussianBlur(image, (0, 0), scale * rng.uniform(0.5, 1.9))
    elif lens < 0.6:
        image += (image - cv2.GaussianBlur(image, (0, 0), scale * 1.2)) * rng.uniform(0.5, 2)
    haze, grain, quality = (
        rng.uniform(0, 0.15) * (rng.random() < 0.3),
        rng.uniform(0, 0.17) ** 2,
        rng.integers(30, 100),
    )
    framing = np.array([[56, 66]]) + np.array([[-1], [1]]) * rng.uniform([36, 40], [66, 70], (2, 2))
    tight = rng.random() < 0.25
    # Noise differs from one photo to the next, even through one camera.
    noise = np.random.default_rng(int(shot.pixels.sum())).standard_normal((height, width, 1), np.float32)
    pixels = np.clip(255 * (image * (1 - haze) + haze * 0.7 + grain * noise), 0, 255).astype(np.uint8)
    pixels = np.asarray(
        cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1], 1)
    )
    if not tight:
        return Shot(pixels, shot.landmarks, shot.hidden)
    corners = geometry.transform_points(np.array([[56, 66]]), to_photo) + (framing - [56, 66]) * scale
    (left, top), (right, bottom) = np.clip(corners, 0, [width, height]).astype(int)
    window = np.s_[top:bottom, left:right]
    return Shot(np.ascontiguousarray(pixels[window]), shot.landmarks - [left, top], shot.hidden[window])
