"""What a template records besides identity: what is hidden, whether it is usable, and its capture."""

from enum import IntEnum

import numpy as np

from demiface.types import FaceAnalysis, Floats, Integers, Template

FOREHEAD, EYES, NOSE, MOUTH, UNUSABLE, DISTORTION = range(6)
COUNT = 102
CAPTURE = slice(6, COUNT)
COVERED_SHARE = 0.4
"""The eyes or the mouth count as a face's cover when this share of them is hidden. One eye is enough."""
DRAWN_SHARES = np.array([0, 1 / 3, 1 / 3], np.float32)
"""For each Cover, the share of an enrolled embedding that comes from the face with that cover drawn on."""


class Cover(IntEnum):
    NONE = 0
    EYES = 1
    MOUTH = 2


def of(face: FaceAnalysis, capture: Floats) -> Floats:
    """Shape (COUNT,): each part's hidden share, a failed quality gate, the distortion, and `capture`."""
    measured = [*face.map.shares, not face.quality.usable, face.quality.measures["distortion"]]
    return np.concatenate([measured, capture], dtype=np.float32)


def cover_of(conditions: Floats) -> Integers:
    """The Cover of each row of `conditions`, whose shape is (..., COUNT)."""
    eyes, mouth = conditions[..., EYES], conditions[..., MOUTH]
    return (np.maximum(eyes, mouth) >= COVERED_SHARE) * (Cover.MOUTH - (eyes > mouth))


def weight_of(conditions: Floats) -> Floats:
    """The weight of each photo among one person's. It falls with what is hidden, and is tiny if unusable."""
    shown = 1 - 0.8 / 3 * conditions[..., EYES : MOUTH + 1].sum(-1)
    return np.maximum(shown * (1 - conditions[..., UNUSABLE]), np.float32(1e-5))


def packed(template: Template) -> Floats:
    """An enrolled template as the one row that a gallery stores."""
    return np.concatenate([template.embeddings.ravel(), template.conditions], dtype=np.float32)


def unpacked(rows: Floats) -> tuple[Floats, Floats]:
    """The embeddings (photos, covers, length) and the conditions (photos, COUNT)."""
    length = (rows.shape[1] - COUNT) // len(Cover)
    return rows[:, :-COUNT].reshape(len(rows), len(Cover), length), rows[:, -COUNT:]
