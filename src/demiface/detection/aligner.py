"""A small network that places the landmarks even where a cover hides them, and tells a face from a thing."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from demiface import geometry
from demiface.models.runtime import Network, standardised
from demiface.types import CROP_SIDE, Crop, Face, Floats, Pixels

SIDE = 80
VIEW_TO_FRAME = geometry.compose(geometry.resizing(geometry.HEAD_SIDE / SIDE), geometry.HEAD_TO_FRAME)
HALF_TO_CROP = geometry.resizing(2)
_CROP_TO_HALF = geometry.inverse(HALF_TO_CROP)
OFFSET_UNIT = 8.0
"""The network gives each landmark's offset from its usual place, in this many of the frame's pixels."""
# A tilted head takes several looks: until the landmarks move by less than this, in the crop's pixels.
MOST_LOOKS, SETTLED = 4, 2.5
AGREED = 1.2
HOPELESS = -4.0


def halved(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def view_of(half: Pixels, frame_to_crop: Floats) -> Pixels:
    to_half = geometry.compose(geometry.compose(VIEW_TO_FRAME, frame_to_crop), _CROP_TO_HALF)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(half, to_half, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )


class Aligner:
    def __init__(self, model: Path) -> None:
        self._network = Network(model)

    def confirmed(self, pixels: Pixels, face: Face) -> Face:
        """The face with better landmarks, and as its confidence the chance that it is a face at all."""
        to_photo = geometry.crop_on(face.landmarks)
        half = geometry.region(
            pixels, geometry.compose(HALF_TO_CROP, to_photo), CROP_SIDE // 2, cv2.INTER_LINEAR
        )
        landmarks = geometry.transform_points(face.landmarks, geometry.inverse(to_photo))
        for look in range(MOST_LOOKS):
            before, (landmarks, logit) = landmarks, self._look(half, landmarks, mirrored=look % 2 == 1)
            if np.abs(landmarks - before).mean() < SETTLED or logit < HOPELESS:
                break
        chance = 0.5 + 0.5 * float(np.tanh(logit / 2))
        return replace(face, landmarks=geometry.transform_points(landmarks, to_photo), confidence=chance)

    def landmarks(self, crop: Crop) -> Floats:
        """The last word: the mean of a plain and a mirrored look that agree."""
        half = halved(crop.pixels)
        plain, mirrored = crop.landmarks, self._look(half, crop.landmarks, mirrored=True)[0]
        if np.abs(plain - mirrored).mean() >= AGREED:
            plain = self._look(half, mirrored, mirrored=False)[0]
        return (plain + mirrored) / 2

    def _look(self, half: Pixels, landmarks: Floats, mirrored: bool) -> tuple[Floats, float]:
        to_crop = geometry.frame_on(landmarks)
        if mirrored:
            to_crop = geometry.compose(geometry.mirroring(geometry.FRAME_SIDE), to_crop)
        output = self._network(standardised(view_of(half, to_crop))[None])[0][0]
        found = geometry.transform_points(
            geometry.FRAME_LANDMARKS + OFFSET_UNIT * output[:10].reshape(5, 2), to_crop
        )
        return found[geometry.MIRRORED_LANDMARKS] if mirrored else found, float(output[10])
