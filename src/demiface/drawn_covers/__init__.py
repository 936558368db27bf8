"""Covers drawn onto a face, in random styles. Two generators in the same state draw the same style."""

import cv2
import numpy as np

from demiface import geometry
from demiface.drawn_covers import shapes
from demiface.drawn_covers.canvas import Canvas
from demiface.types import CROP_SIDE, Floats, Mask, Pixels

_PAINTERS = {
    "sunglasses": shapes.sunglasses,
    "mask": shapes.mask,
    "scarf": shapes.scarf,
    "hand": shapes.hand,
    "cap": shapes.cap,
    "object": shapes.thing,
    "headscarf": shapes.headscarf,
    "spectacles": shapes.spectacles,
    "beard": shapes.beard,
}
KINDS = tuple(_PAINTERS)


def draw(kind: str, pixels: Pixels, landmarks: Floats, rng: np.random.Generator) -> tuple[Pixels, Mask]:
    """An RGB photo with one of KINDS drawn on its face, and the pixels that this hides.

    Spectacles and a beard hide nothing: they are drawn so that a model can learn as much.
    """
    to_photo = geometry.crop_on(landmarks)
    to_frame = geometry.inverse(geometry.frame_on(landmarks))
    behind = geometry.sampled(pixels, to_photo, (CROP_SIDE, CROP_SIDE))
    canvas = Canvas(behind, geometry.moved(landmarks, to_frame), rng)
    _PAINTERS[kind](canvas)

    size = pixels.shape[1::-1]
    # No sharper than the face beneath, or the edge alone would give the cover away.
    softness = rng.uniform(0.4, 1.0) / min(1.0, geometry.scale_of(to_photo))
    layer = cv2.warpAffine(cv2.GaussianBlur(canvas.layer, (0, 0), softness), to_photo, size)
    drawn = pixels * (1 - layer[..., 3:]) + layer[..., :3]
    hidden = cv2.warpAffine(canvas.hidden, to_photo, size) > 0.5
    return np.clip(drawn + 0.5, 0, 255).astype(np.uint8), hidden
