"""The conditions under which a face was seen. Two strangers look more alike for each one that they share."""

from collections.abc import Mapping
from enum import IntEnum

import cv2
import numpy as np

from demiface.types import Floats, Pixels


class Condition(IntEnum):
    """Each runs from zero to one. A part counts as hidden when it is covered or outside the photo."""

    ALWAYS = 0
    EYES_HIDDEN = 1
    NOSE_HIDDEN = 2
    MOUTH_HIDDEN = 3
    FOREHEAD_HIDDEN = 4
    CROPPED = 5
    GREY = 6
    BLURRED = 7
    SMALL = 8


COUNT = len(Condition)
FEATURES = slice(Condition.EYES_HIDDEN, Condition.MOUTH_HIDDEN + 1)

# Pixels between the eyes in the photo: nothing is lost above the first, nothing is left below the second.
AMPLE_SIZE, LEAST_SIZE = 32.0, 9.0

# How much of a head's contrast lies in its finest detail.
SHARP, BLURRED = 0.5, 0.2
# The scatter of colour, in 8-bit chroma, below which a photo begins to count as grey.
COLOURFUL = 3.0


def observed(head: Pixels, hidden: Mapping[str, float], cropped: float, eye_distance: float) -> Floats:
    """`hidden` has the hidden share of each part, and `cropped` that of the head outside the photo."""
    quarter = len(head) // 4
    middle = cv2.cvtColor(head[quarter:-quarter, quarter:-quarter], cv2.COLOR_RGB2YCrCb)
    light = middle[..., 0].astype(np.float32)
    soft = cv2.GaussianBlur(light, (0, 0), 1)
    detail = np.abs(light - soft).mean() / (np.abs(soft - cv2.blur(soft, (9, 9))).mean() + 0.1)
    conditions = np.ones(COUNT, np.float32)
    for part, share in hidden.items():
        conditions[Condition[f"{part.upper()}_HIDDEN"]] = share
    conditions[Condition.CROPPED] = 2 * cropped
    conditions[Condition.GREY] = 1 - np.hypot(*cv2.meanStdDev(middle)[1][1:, 0]) / COLOURFUL
    conditions[Condition.BLURRED] = (SHARP - detail) / (SHARP - BLURRED)
    conditions[Condition.SMALL] = np.log(AMPLE_SIZE / eye_distance) / np.log(AMPLE_SIZE / LEAST_SIZE)
    return np.clip(conditions, 0, 1)


def packed(embedding: Floats, conditions: Floats) -> Floats:
    """A template's vector. The embedding's length says how much the photo tells of who it is."""
    return np.concatenate([embedding, conditions]).astype(np.float32)


def unpacked(vectors: Floats) -> tuple[Floats, Floats]:
    return vectors[..., :-COUNT], vectors[..., -COUNT:]
