"""Covers drawn onto a face, in random styles. Two generators in the same state draw the same style."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from demiface import geometry
from demiface.synthetic import shapes
from demiface.synthetic.canvas import Canvas
from demiface.types import CROP_SIDE, AlignedFace, Floats, Mask, Pixels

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
    behind = geometry.warp(pixels, to_photo, (CROP_SIDE, CROP_SIDE))
    canvas = Canvas(behind, geometry.transform_points(landmarks, to_frame), rng)
    _PAINTERS[kind](canvas)

    size = pixels.shape[1::-1]
    # No sharper than the face beneath, or the edge alone would give the cover away.
    softness = rng.uniform(0.4, 1.0) / min(1.0, geometry.scale_of(to_photo))
    layer = cv2.warpAffine(cv2.GaussianBlur(canvas.layer, (0, 0), softness), to_photo, size)
    drawn = pixels * (1 - layer[..., 3:]) + layer[..., :3]
    hidden = cv2.warpAffine(canvas.hidden, to_photo, size) > 0.5
    return np.clip(drawn + 0.5, 0, 255).astype(np.uint8), hidden


@cache
def _sheet(kind: str, style: int) -> Floats:
    """(224, 224, 5): premultiplied colour, opacity and what is hidden, for a face of the usual shape."""
    skin = np.full((CROP_SIDE, CROP_SIDE, 3), 128, np.uint8)
    canvas = Canvas(skin, geometry.FRAME_LANDMARKS, np.random.default_rng(style))
    _PAINTERS[kind](canvas)
    return np.dstack([cv2.GaussianBlur(canvas.layer, (0, 0), 0.8), canvas.hidden])


def put_on(kind: str, style: int, face: AlignedFace) -> tuple[AlignedFace, Floats]:
    """The face under a cover that is drawn once and reused, and the (64, 64) mask of what that hides.

    It is far quicker than `draw`, but follows only the eyes, not the turn of the head.
    """
    sheet = _sheet(kind, style)
    anchors = slice(2 if kind == "sunglasses" else 5)
    to_usual = geometry.similarity(face.landmarks[anchors], geometry.FRAME_LANDMARKS[anchors])
    frame_to_sheet = geometry.compose(to_usual, geometry.FRAME_TO_CROP)
    crop_to_sheet = geometry.compose(geometry.inverse(face.to_crop), frame_to_sheet)
    layer = geometry.warp(sheet[..., :4], crop_to_sheet, (CROP_SIDE, CROP_SIDE))
    pixels = (face.crop.pixels * (1 - layer[..., 3:]) + layer[..., :3] + 0.5).astype(np.uint8)
    mask_to_sheet = geometry.compose(geometry.MASK_TO_FRAME, frame_to_sheet)
    covered = replace(
        face, crop=replace(face.crop, pixels=pixels), head=geometry.head_of(pixels, face.to_crop)
    )
    return covered, geometry.warp(sheet[..., 4], mask_to_sheet, (geometry.MASK_SIDE,) * 2)
