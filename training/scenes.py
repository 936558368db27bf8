"""A labelled photo under random covers, in a random pose, through a random camera."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from demiface import geometry
from demiface.synthetic import covers, flaws
from demiface.synthetic.canvas import Textures
from demiface.types import Floats, Mask, Pixels
from training import warps
from training.misalignment import astray

COVERS = {
    "none": 0.265,
    "sunglasses": 0.19,
    "mirrored-sunglasses": 0.05,
    "mask": 0.16,
    "scarf": 0.1,
    "hand": 0.09,
    "object": 0.055,
    "printed-mask": 0.04,
    "balaclava": 0.025,
    "helmet": 0.025,
}
DRESS = {"eye-shadows": 0.06, "beard": 0.06, "spectacles": 0.12, "cap": 0.08, "headscarf": 0.05}
"""Each is worn with this probability, whatever the cover."""
_OTHER_FLAWS = [flaw for flaw in flaws.FLAWS.values() if flaw not in flaws.LENSES]
_MIDDLE = np.array([56.0, 66.0])


@dataclass(frozen=True)
class StagedPhoto:
    """A photo with its true `landmarks` (5, 2), and the pixels (height, width) that are truly `hidden`.

    `deformation` is what a lens did to the face, as `warps.deformation` measures it.
    """

    pixels: Pixels
    landmarks: Floats
    hidden: Mask
    deformation: float = 0.0

    @classmethod
    def bare(cls, pixels: Pixels, landmarks: Floats) -> "StagedPhoto":
        return cls(pixels, landmarks, np.zeros(pixels.shape[:2], bool))


def staged(scene: StagedPhoto, cover: str, textures: Textures, rng: Generator) -> StagedPhoto:
    """The scene under one of COVERS, and then through each step of a camera that chance picks."""
    scene = _dressed(scene, cover, textures, rng)
    for probability, step in (
        (0.08, _turned_aside),
        (0.35, _framed_loosely),
        (0.1, _through_lens),
        (0.55, _exposed),
        (0.14, _flawed),
        (0.16, _framed_tightly),
    ):
        if rng.random() < probability:
            scene = step(scene, rng)
    return scene


def _dressed(scene: StagedPhoto, cover: str, textures: Textures, rng: Generator) -> StagedPhoto:
    kinds = [kind for kind, share in DRESS.items() if rng.random() < share]
    if "sunglasses" in cover or cover in ("balaclava", "helmet"):
        kinds = [kind for kind in kinds if kind != "spectacles"]
    kinds += [cover] if cover != "none" else []
    if cover in ("mask", "scarf") and rng.random() < 0.06:
        kinds.append("sunglasses")
    pixels, hidden = scene.pixels, scene.hidden
    for kind in kinds:
        # The cover is misplaced a little, or the aligner could read the landmarks from it.
        pixels, more = covers.draw(kind, pixels, astray(rng, 0.16, scene.landmarks), rng, textures)
        hidden = hidden | more
    return replace(scene, pixels=pixels, hidden=hidden)


def _warped(scene: StagedPhoto, origins: Floats, landmarks: Floats) -> StagedPhoto:
    pixels, hidden = (
        cv2.remap(image, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for image in (scene.pixels, scene.hidden.astype(np.uint8))
    )
    return replace(scene, pixels=np.asarray(pixels, np.uint8), landmarks=landmarks, hidden=hidden > 0)


def _turned_aside(scene: StagedPhoto, rng: Generator) -> StagedPhoto:
    return _warped(scene, *warps.yaw(scene.hidden.shape, scene.landmarks, rng))


def _through_lens(scene: StagedPhoto, rng: Generator) -> StagedPhoto:
    origins = warps.lens(scene.hidden.shape, scene.landmarks, rng)
    warped = _warped(scene, origins, warps.located(scene.landmarks, origins))
    return replace(warped, deformation=warps.deformation(origins, scene.landmarks))


def _framed_loosely(scene: StagedPhoto, rng: Generator) -> StagedPhoto:
    return _framed(scene, rng.uniform(58, 100, (2, 2)))


def _framed_tightly(scene: StagedPhoto, rng: Generator) -> StagedPhoto:
    """A tight crop, at the tightest from the brows to the lower lip. Some programs pad such a photo."""
    tightest, loosest = np.array([[27, 26], [27, 34]]), np.array([[60, 70], [60, 68]])
    share = np.clip(rng.random() + rng.normal(0, 0.15, (2, 2)), 0, 1)
    scene = _framed(scene, tightest + share * (loosest - tightest))
    if rng.random() < 0.8:
        return scene
    border, colour = rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT]), [rng.choice([0, 128, 255])] * 3
    pixels = cv2.copyMakeBorder(scene.pixels, 32, 32, 32, 32, border, value=np.array(colour).tolist())
    hidden = cv2.copyMakeBorder(scene.hidden.astype(np.uint8), 32, 32, 32, 32, border) > 0
    return replace(scene, pixels=np.asarray(pixels, np.uint8), landmarks=scene.landmarks + 32, hidden=hidden)


def _framed(scene: StagedPhoto, reach: Floats) -> StagedPhoto:
    """`reach` is [[left, up], [right, down]] from the middle of the face, in the frame's pixels."""
    to_photo = geometry.frame_on(scene.landmarks)
    corners = geometry.transform_points(_MIDDLE, to_photo) + reach * [[-1], [1]] * geometry.scale_of(to_photo)
    (left, top), (right, bottom) = np.clip(corners, 0, scene.hidden.shape[::-1]).astype(int)
    window = np.s_[top:bottom, left:right]
    pixels = np.ascontiguousarray(scene.pixels[window])
    return replace(scene, pixels=pixels, landmarks=scene.landmarks - [left, top], hidden=scene.hidden[window])


def _flawed(scene: StagedPhoto, rng: Generator) -> StagedPhoto:
    return replace(scene, pixels=_OTHER_FLAWS[rng.integers(len(_OTHER_FLAWS))](scene.pixels, rng))


def _exposed(scene: StagedPhoto, rng: Generator) -> StagedPhoto:
    """An ordinary camera: its lamp, colour, focus, noise and compression."""
    scale, (height, width) = geometry.scale_of(geometry.frame_on(scene.landmarks)), scene.hidden.shape
    image: np.ndarray = scene.pixels.astype(np.float32)
    if rng.random() < 0.5:
        angle, (x, y) = rng.choice([0, np.pi, rng.uniform(0, 2 * np.pi)]), scene.landmarks[2]
        along = (np.arange(width) - x) * np.cos(angle) + (np.arange(height)[:, None] - y) * np.sin(angle)
        ramp = np.tanh(along.astype(np.float32) / np.float32(scale * rng.uniform(6, 50)))
        image *= cv2.merge([1 + rng.uniform(0.1, 0.75) * ramp] * 3)
    saturation = 0 if rng.random() < 0.3 else rng.uniform(0.6, 1.25)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    image = cv2.transform(image, mixing * np.exp(rng.normal(-0.08, 0.28) + rng.normal(0, 0.07, 3)))
    if (focus := rng.random()) < 0.35:
        image = cv2.GaussianBlur(image, (0, 0), scale * rng.uniform(0.5, 1.9))
    elif focus < 0.6:
        image += (image - cv2.GaussianBlur(image, (0, 0), scale * 1.2)) * rng.uniform(0.5, 2)
    image = image + cv2.merge(
        [rng.standard_normal((height, width), np.float32) * rng.uniform(0, 2.7) ** 2] * 3
    )
    haze = rng.uniform(0, 0.15) * (rng.random() < 0.3)
    curve = 255 * (np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.22)) * (1 - haze) + haze * 0.7)
    pixels = cv2.LUT(np.clip(image, 0, 255).astype(np.uint8), curve.astype(np.uint8))
    file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 100))])[1]
    return replace(scene, pixels=np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR)))
