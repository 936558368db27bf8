"""A small network that places the landmarks even where a cover hides them.

It also tells whether there is a face at all, which way up it is, and whether a lens has deformed it. One run
of the network on one view of a face is called a look.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from demiface import geometry
from demiface.detection.boxes import quarter_turns_of
from demiface.models.runtime import Network
from demiface.types import CROP_SIDE, Crop, Face, Floats, Pixels

SIDE = 80
VIEW_TO_FRAME = geometry.compose(geometry.resizing(geometry.HEAD_SIDE / SIDE), geometry.HEAD_TO_FRAME)
HALF_TO_CROP = geometry.resizing(2)
CROP_TO_HALF = geometry.inverse(HALF_TO_CROP)
OFFSET_UNIT = 8.0
"""The network gives each landmark's offset from its usual place, in units of this many frame pixels."""
NO_FACE = 4
"""The network's last class. Classes 0 to 3 are faces that are turned by `geometry.quarter_turns(class)`."""
MOST_LOOKS, SETTLED_MOVEMENT = 5, 2.5
"""A tilted head needs several looks. They end when the landmarks move by less than this many crop pixels."""
CERTAIN = 0.999
"""Nearly every real face reaches this confidence, covered or not."""
SETTLED_MOVEMENT_IF_CERTAIN = 7.0
"""A certain face needs less precision here, because `Aligner.refined` corrects a small error later."""
LEAST_FACE_PROBABILITY = 0.02
"""Below this probability of being a face, no further look is taken."""
LEAST_TURN_PROBABILITY = 0.6
"""Above this probability of being turned, the next look turns the view."""
_MIRRORING = geometry.mirroring(geometry.FRAME_SIDE)


def halved(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def view_of(half: np.ndarray, view_to_half: Floats) -> np.ndarray:
    """The network's input, RGB (80, 80, 3), from a halved crop."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(half, view_to_half, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )


@dataclass(frozen=True)
class _Look:
    """`landmarks` (5, 2) are in the crop's pixels. `upright` is the probability of an upright face, and
    `face` is the probability of a face that is any way up."""

    landmarks: Floats
    upright: float
    face: float
    distortion: float


class Aligner:
    def __init__(self, model: Path) -> None:
        self._network = Network(model, small=True)

    def confirmed(self, pixels: Pixels, face: Face) -> Face:
        """The face with better landmarks. Its new confidence is the probability that it really is a face."""
        to_photo = geometry.crop_on(face.landmarks)
        to_half = geometry.compose(HALF_TO_CROP, to_photo)
        half = geometry.region(pixels, to_half, CROP_SIDE // 2, cv2.INTER_LINEAR)
        landmarks = geometry.transform_points(face.landmarks, geometry.inverse(to_photo))
        look = self._settled(half, landmarks, may_turn=True)
        # Most photos are upright, so the detector's orientation is overruled only for a certain face.
        if look.upright <= CERTAIN and quarter_turns_of(look.landmarks):
            look = self._settled(half, landmarks, may_turn=False)
        return replace(
            face, landmarks=geometry.transform_points(look.landmarks, to_photo), confidence=look.upright
        )

    def refined(self, crops: Sequence[Crop]) -> list[tuple[Floats, float]]:
        """Each crop's final landmarks (5, 2) and distortion: the means of a plain and a mirrored look."""
        halves = [halved(crop.pixels) for crop in crops]
        looks = self._looks(
            [
                (half, crop.landmarks, is_mirrored)
                for half, crop in zip(halves, crops, strict=True)
                for is_mirrored in (False, True)
            ]
        )
        return [
            ((plain.landmarks + mirrored.landmarks) / 2, (plain.distortion + mirrored.distortion) / 2)
            for plain, mirrored in zip(looks[::2], looks[1::2], strict=True)
        ]

    def _settled(self, half: Pixels, landmarks: Floats, may_turn: bool) -> _Look:
        for number in range(MOST_LOOKS):
            (look,) = self._looks([(half, landmarks, number % 2 == 1)], may_turn)
            movement, landmarks = np.abs(look.landmarks - landmarks).mean(), look.landmarks
            settled = SETTLED_MOVEMENT_IF_CERTAIN if look.upright > CERTAIN else SETTLED_MOVEMENT
            if movement < settled or look.face < LEAST_FACE_PROBABILITY:
                break
        return look

    def _looks(self, starts: Sequence[tuple[Pixels, Floats, bool]], may_turn: bool = False) -> list[_Look]:
        """Take one look for each start: a halved crop, its landmarks so far, and whether to mirror it."""
        frames, views = [], []
        for half, landmarks, is_mirrored in starts:
            to_crop = geometry.frame_on(landmarks)
            frames.append(geometry.compose(_MIRRORING, to_crop) if is_mirrored else to_crop)
            views.append(
                view_of(half, geometry.compose(geometry.compose(VIEW_TO_FRAME, frames[-1]), CROP_TO_HALF))
            )
        offsets, classes, distortions = self._network(np.array(views))
        looks = []
        for row, (probabilities, to_crop) in enumerate(zip(classes.tolist(), frames, strict=True)):
            in_frame = geometry.FRAME_LANDMARKS + OFFSET_UNIT * offsets[row]
            turn = max(range(1, NO_FACE), key=probabilities.__getitem__)
            if may_turn and probabilities[turn] > LEAST_TURN_PROBABILITY:
                in_frame = geometry.transform_points(geometry.FRAME_LANDMARKS, geometry.quarter_turns(-turn))
            found = geometry.transform_points(in_frame, to_crop)
            found = found[geometry.MIRRORED_LANDMARKS] if starts[row][2] else found
            looks.append(_Look(found, probabilities[0], 1 - probabilities[NO_FACE], float(distortions[row])))
        return looks
