"""What a template records besides identity. Two impostors look alike for every condition that they share."""

from enum import IntEnum

import cv2
import numpy as np

from demiface.types import FaceAnalysis, Floats, Integers, Pixels, Template

FOREHEAD, EYES, NOSE, MOUTH, UNUSABLE, DISTORTION = range(6)
BACKDROP = slice(6, 12)
LOOK = slice(12, 20)
LOOK_MEASURES = ("sharpness", "noise", "echo", "blockiness", "contrast", "dynamic_range")
"""With the occlusion map's two `texture` values, how a photo looks. None is the lightness of the skin."""
COUNT = 20
COVERED_SHARE = 0.4
"""The eyes or the mouth count as a face's cover when this much of them is hidden."""
SAME_BACKDROP, OTHER_BACKDROP = 0.3, 0.6
"""Two backdrops are one camera's below the first distance, and not above the second."""
# The median difference between two web photos: in the luma of four places, and in the two chromas.
_BACKDROP_UNITS = np.array([60, 60, 55, 55, 8, 9], np.float32)


class Cover(IntEnum):
    NONE = 0
    EYES = 1
    MOUTH = 2


def of(face: FaceAnalysis) -> Floats:
    """(COUNT,): each part's hidden share, a failed quality gate, the distortion, backdrop and look."""
    aligned, quality = face.aligned, face.quality
    look = [*(quality.measures[name] for name in LOOK_MEASURES), *face.map.texture]
    return np.array(
        [*face.map.shares, not quality.usable, aligned.distortion, *_backdrop(aligned.head), *look],
        np.float32,
    )


def cover_of(conditions: Floats) -> Integers:
    """The Cover of each row (..., COUNT)."""
    eyes, mouth = conditions[..., EYES], conditions[..., MOUTH]
    return (np.maximum(eyes, mouth) >= COVERED_SHARE) * (Cover.MOUTH - (eyes > mouth))


def weight_of(conditions: Floats) -> Floats:
    """How much each photo counts among those of one person: by what it shows, and nothing if unusable."""
    shown = 1 - 0.8 / 3 * conditions[..., EYES : MOUTH + 1].sum(-1)
    return np.maximum(shown * (1 - conditions[..., UNUSABLE]), np.float32(1e-5))


def same_backdrop(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)), from 0 to 1: how surely each two photos were taken in one place."""
    # Each term is capped, since hair or a hand may fill any one place.
    terms = np.minimum(np.abs(first[:, BACKDROP].T[:, :, None] - second[:, BACKDROP].T[:, None]), 2)
    distance = terms.sum(0) / len(terms)
    return np.clip((OTHER_BACKDROP - distance) / (OTHER_BACKDROP - SAME_BACKDROP), 0, 1)


def packed(template: Template) -> Floats:
    """An enrolled template as the one row that a gallery stores."""
    return np.concatenate([template.embeddings.ravel(), template.conditions], dtype=np.float32)


def unpacked(rows: Floats) -> tuple[Floats, Floats]:
    """The embeddings (photos, covers, length) and the conditions (photos, COUNT)."""
    return rows[:, :-COUNT].reshape(len(rows), len(Cover), -1), rows[:, -COUNT:]


def _backdrop(head: Pixels) -> Floats:
    """The colour beside the head, at the top corners and along the jaw. It says nothing of the skin."""
    cells = cv2.cvtColor(cv2.resize(head, (8, 8), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb)
    sides = cells[:, ::7].astype(np.float32)
    places = np.concatenate([sides[0], sides[4:7].sum(0) / 3])
    return np.concatenate([places[:, 0], places[:, 1:].sum(0) / 4]) / _BACKDROP_UNITS
