"""What a template records besides identity. Two impostors look alike for every condition that they share."""

from enum import IntEnum

import numpy as np

from demiface.types import FaceAnalysis, Floats, Integers, Template

FOREHEAD, EYES, NOSE, MOUTH, UNUSABLE = range(5)
COUNT = 5
COVERED_SHARE = 0.4
"""The eyes or the mouth count as a face's cover when this much of them is hidden."""


class Cover(IntEnum):
    NONE = 0
    EYES = 1
    MOUTH = 2


def of(face: FaceAnalysis) -> Floats:
    """(COUNT,): the hidden share of each part, and whether the face failed the quality gate."""
    return np.array([*face.map.shares, not face.quality.usable], np.float32)


def cover_of(conditions: Floats) -> Integers:
    """The Cover of each row (..., COUNT)."""
    eyes, mouth = conditions[..., EYES], conditions[..., MOUTH]
    return np.where(
        np.maximum(eyes, mouth) < COVERED_SHARE, Cover.NONE, np.where(eyes > mouth, Cover.EYES, Cover.MOUTH)
    )


def packed(template: Template) -> Floats:
    """An enrolled template as the one row that a gallery stores."""
    return np.concatenate([template.embeddings.ravel(), template.conditions], dtype=np.float32)


def unpacked(rows: Floats) -> tuple[Floats, Floats]:
    """The embeddings (photos, covers, length) and the conditions (photos, COUNT)."""
    return rows[:, :-COUNT].reshape(len(rows), len(Cover), -1), rows[:, -COUNT:]


def weight_of(conditions: Floats) -> Floats:
    """How much each photo counts among those of one person: by what it shows, and nothing if unusable."""
    shown = 1 - 0.8 * conditions[..., EYES : MOUTH + 1].mean(-1)
    return np.maximum(shown * (1 - conditions[..., UNUSABLE]), np.float32(1e-5))
