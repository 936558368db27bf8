"""Covers drawn onto a face, in random styles. Two generators in the same state draw the same style."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from demiface import geometry
from demiface.synthetic import disguises, shapes
from demiface.synthetic.canvas import Canvas, Textures
from demiface.types import CROP_SIDE, AlignedFace, Floats, Mask, Pixels

_PAINTERS: dict[str, Callable[[Canvas], None]] = {
    "sunglasses": shapes.sunglasses,
    "mask": shapes.mask,
    "scarf": shapes.scarf,
    "hand": shapes.hand,
    "cap": shapes.cap,
    "object": shapes.thing,
    "headscarf": shapes.headscarf,
    "spectacles": shapes.spectacles,
    "beard": shapes.beard,
    "eye-shadows": shapes.eye_shadows,
    "mirrored-sunglasses": shapes.mirrored_sunglasses,
    "printed-mask": disguises.printed_mask,
    "balaclava": disguises.balaclava,
    "helmet": disguises.helmet,
}
KINDS = tuple(_PAINTERS)
"""Spectacles, a beard and eye shadows hide nothing: they teach a model that such a face is clear."""


def draw(
    kind: str, pixels: Pixels, landmarks: Floats, rng: np.random.Generator, textures: Textures | None = None
) -> tuple[Pixels, Mask]:
    """Draw one of KINDS on a face. Returns the RGB photo, and a mask (height, width) of what is hidden."""
    to_photo = geometry.crop_on(landmarks)
    to_frame = geometry.inverse(geometry.frame_on(landmarks))
    behind = geometry.warp(pixels, to_photo, (CROP_SIDE, CROP_SIDE))
    canvas = Canvas(behind, geometry.transform_points(landmarks, to_frame), rng, textures)
    _PAINTERS[kind](canvas)

    size = pixels.shape[1::-1]
    # Blur the cover as much as the face, or a model could learn to detect covers by their sharp edges.
    softness = rng.uniform(0.4, 1.0) / min(1.0, geometry.scale_of(to_photo))
    layer = cv2.warpAffine(canvas.layer(softness), to_photo, size)
    return under(layer, pixels), cv2.warpAffine(canvas.hidden, to_photo, size) > 0.5


def under(layer: np.ndarray, pixels: Pixels) -> Pixels:
    """RGB pixels seen through a premultiplied RGBA layer."""
    clear = cv2.cvtColor(255 - cv2.extractChannel(layer, 3), cv2.COLOR_GRAY2RGB)
    behind = cv2.multiply(pixels, clear, scale=1 / 255)
    return np.asarray(cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)))


@cache
def sheet_of(kind: str, style: int) -> tuple[Pixels, Floats]:
    """The layer (224, 224, 4) and what it hides (224, 224), for a face of the usual shape."""
    skin = np.full((CROP_SIDE, CROP_SIDE, 3), 128, np.uint8)
    canvas = Canvas(skin, geometry.FRAME_LANDMARKS, np.random.default_rng(style))
    _PAINTERS[kind](canvas)
    return canvas.layer(0.8), canvas.hidden.astype(np.float32)


def put_on(kind: str, style: int, face: AlignedFace) -> tuple[AlignedFace, Floats]:
    """The face under a cover that is drawn once and reused, and the (64, 64) mask of what that hides.

    It is far quicker than `draw`, but the cover is only moved, scaled and rotated to fit the face.
    """
    sheet, hidden = sheet_of(kind, style)
    anchors = slice(2 if kind == "sunglasses" else 5)
    to_usual = geometry.similarity(face.landmarks[anchors], geometry.FRAME_LANDMARKS[anchors])
    frame_to_sheet = geometry.compose(to_usual, geometry.FRAME_TO_CROP)
    crop_to_sheet = geometry.compose(geometry.inverse(face.to_crop), frame_to_sheet)
    pixels = under(geometry.warp(sheet, crop_to_sheet, (CROP_SIDE, CROP_SIDE)), face.crop.pixels)
    mask_to_sheet = geometry.compose(geometry.MASK_TO_FRAME, frame_to_sheet)
    covered = replace(
        face, crop=replace(face.crop, pixels=pixels), head=geometry.head_of(pixels, face.to_crop)
    )
    return covered, geometry.warp(hidden, mask_to_sheet, (geometry.MASK_SIDE,) * 2)
