"""Margins for what two photos share and no cohort can show. Each falls where a mate has room to spare."""

from dataclasses import dataclass

import numpy as np

from demiface.scoring import conditions
from demiface.scoring.conditions import DISTORTION, EYES, MOUTH
from demiface.types import Floats

NATURAL_DISTORTION = 0.15
BARE_OVERLAP = 0.4
"""For bare faces, this share of the margin for an unknown camera is already in that for a flaw."""
UNIFORM_FROM = 0.3
_MOST_COMPARED = 128
ANY_CAMERA = 0.25
"""Of the margin for a flaw, the share that bare faces take whatever their backdrops."""
SAME_COVER = 0.35
"""Of the margin for a flaw, the share that stays when both photos hide the same half of the face."""


@dataclass(frozen=True)
class CameraMargins:
    """In spreads, for two photos from one camera.

    `flaw` is for a flaw that these two alone may share, and applies if they show the same parts. `unknown` is
    for the camera itself, and halves once `half_known` other people of the cohort were taken by it. It grows
    by the share `cover` if both hide the same part, since it may be the very same cover. `lens` is for
    each unit of distortion that both show, and `outsiders` for two photos that are both unlike the gallery.
    """

    flaw: float
    unknown: float
    half_known: float
    cover: float
    lens: float
    outsiders: float


NETWORK = CameraMargins(flaw=2.1, unknown=1.0, half_known=10, cover=0.4, lens=3, outsiders=1.5)
LOCAL = CameraMargins(flaw=4.2, unknown=4.5, half_known=3, cover=0.25, lens=10, outsiders=2.5)
CHANCE_BELONGING, TYPICAL_FROM, TYPICAL_RANGE = 1.0, 0.4, 0.3


def belonging(to_others: Floats, usual: float, length: int) -> Floats:
    """From 0 to 1, for local texture: how surely each photo is from the camera that most of the gallery is.

    Its mean cosine to the other people must be above chance, and not far below the `usual` one.
    """
    typical = (to_others / max(usual, 1e-9) - TYPICAL_FROM) / TYPICAL_RANGE
    return np.clip(np.minimum(to_others * length**0.5 - CHANCE_BELONGING, typical), 0, 1)


def uniformity(described: Floats) -> float:
    """The share of these photos' pairs that have one backdrop."""
    some = described[:_MOST_COMPARED]
    return float(
        (conditions.same_backdrop(some, some).sum() - len(some)) / max(len(some) * (len(some) - 1), 1)
    )


def both_outsiders(probe: Floats, photos: Floats, cohort: Floats, uniform: float) -> Floats:
    """(photos,), from 0 to 1: most of the gallery has one backdrop, and neither the probe nor the photo does.

    Such a pair may well share a camera or a flaw, even if that has made their own backdrops differ.
    """
    if uniform <= UNIFORM_FROM or not len(cohort):
        return np.zeros(len(photos), np.float32)
    alike = conditions.same_backdrop(np.concatenate([probe[None], photos]), cohort).mean(1)
    outside = np.clip(2 - 2.5 * alike / uniform, 0, 1)
    return min(uniform / UNIFORM_FROM - 1, 1) * np.minimum(outside[0], outside[1:])


def for_photos(
    probe: Floats, photos: Floats, known: Floats, outsiders: Floats, is_local: bool
) -> tuple[Floats, Floats]:
    """(photos,) twice: the whole margin, and the part of it that is for an unknown camera.

    `known` is how many people of the cohort share each photo's camera, and `outsiders` is `both_outsiders`.
    """
    sizes = LOCAL if is_local else NETWORK
    own, theirs = probe[[EYES, MOUTH]], photos[:, [EYES, MOUTH]]
    same_parts = np.maximum(1 - 2 * np.abs(own - theirs).max(1), 0)
    bare = np.maximum(1 - np.maximum(own, theirs).sum(1), 0)
    # Local texture can match across no two cameras, so any likeness in it may be a shared one.
    same_camera = 1 if is_local else np.maximum(conditions.same_backdrop(probe[None], photos)[0], outsiders)
    flaw = (
        sizes.flaw
        * same_parts
        * np.maximum(same_camera * (SAME_COVER + (1 - SAME_COVER) * bare), ANY_CAMERA * bare)
    )
    unknown = same_camera * sizes.unknown * sizes.half_known / (known + sizes.half_known)
    unknown *= 1 + sizes.cover * np.minimum(own, theirs).max(1) - BARE_OVERLAP * bare
    # A mask reads as a lens, so only bare faces can tell.
    distortion = np.minimum(probe[DISTORTION], photos[:, DISTORTION])
    lens = sizes.lens * bare * np.maximum(distortion - NATURAL_DISTORTION, 0)
    return lens + flaw + unknown + sizes.outsiders * outsiders * same_parts, unknown
