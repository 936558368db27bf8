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
ANY_CAMERA, ANY_CAMERA_IF_UNIFORM, ODD_ANY_CAMERA = 0.08, 0.25, 0.5
"""Of the margins for a flaw between bare faces and for an oddity, the shares that any two backdrops take."""
SAME_COVER = 0.35
"""Of those two margins, the share that stays when both photos hide the same half of the face."""
WELL_KNOWN = 20
FOREIGN_FROM = 5
"""A gallery's own camera shows from this many people, and surely from twice as many."""


@dataclass(frozen=True)
class CameraMargins:
    """In spreads, for two photos from one camera.

    `flaw` is for a flaw that these two alone may share. It applies if they show the same parts, and else by
    the share `other_parts`. `unknown` is for the camera itself, and halves once `half_known` other people of
    the cohort were taken by it. It grows by the share `cover` if both hide the same part, since it may be the
    very same cover. `lens` is for each unit of distortion that both show. The rest are for `CameraSigns`.
    """

    flaw: float = 0
    other_parts: float = 0
    unknown: float = 0
    half_known: float = 1
    cover: float = 0
    lens: float = 0
    outsiders: float = 0
    oddity: float = 0
    foreign: float = 0


@dataclass(frozen=True, eq=False)
class CameraSigns:
    """(photos,) each. `known` is how many people of the cohort share each photo's camera.

    The next three are from 0 to 1: `both_outsiders`, `UsualLook.shared_oddity` and `foreign`.
    `uniform` is the gallery's `uniformity`.
    """

    known: Floats
    outsiders: Floats
    oddity: Floats
    foreign: Floats
    uniform: float


NETWORK = CameraMargins(flaw=2.1, unknown=1.0, half_known=10, cover=0.4, lens=6, outsiders=1.5, oddity=3)
LOCAL = CameraMargins(
    flaw=3.6,
    other_parts=0.7,
    unknown=5,
    half_known=3,
    cover=0.1,
    lens=10,
    outsiders=2.5,
    oddity=5,
    foreign=4,
)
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
    return _one_camera(uniform) * np.minimum(outside[0], outside[1:])


def foreign(belongs: Floats, uniform: float, people: int) -> Floats:
    """From 0 to 1: the gallery has one camera, and by its `belonging` a photo is not from it."""
    sure = _one_camera(uniform) * min(max(people / FOREIGN_FROM - 1, 0), 1)
    return sure * np.maximum(1 - 2 * belongs, 0)


def _one_camera(uniform: float) -> float:
    return min(max(uniform / UNIFORM_FROM - 1, 0), 1)


def for_photos(probe: Floats, photos: Floats, signs: CameraSigns, is_local: bool) -> tuple[Floats, Floats]:
    """(photos,) twice: the whole margin, and the part of it that a known camera would spare a mate."""
    sizes = LOCAL if is_local else NETWORK
    own, theirs = probe[[EYES, MOUTH]], photos[:, [EYES, MOUTH]]
    unlike, both_hide = np.abs(own - theirs).max(1), np.minimum(own, theirs).max(1)
    same_parts, bare = np.maximum(1 - 2 * unlike, 0), np.maximum(1 - np.maximum(own, theirs).sum(1), 0)
    same_backdrop = conditions.same_backdrop(probe[None], photos)[0]
    # Local texture can match across no two cameras, so any likeness in it may be a shared one.
    same_camera = 1 if is_local else np.maximum(same_backdrop, signs.outsiders)

    any_camera = ANY_CAMERA + (ANY_CAMERA_IF_UNIFORM - ANY_CAMERA) * _one_camera(signs.uniform)
    # While few people share the camera, the margin for that is room enough.
    other_parts = sizes.other_parts * same_backdrop * np.clip(signs.known / WELL_KNOWN, signs.foreign, 1)
    flaw = sizes.flaw * np.maximum(same_parts, other_parts)
    flaw *= np.maximum(same_camera * (SAME_COVER + (1 - SAME_COVER) * bare), any_camera * bare)
    unknown = same_camera * sizes.unknown * sizes.half_known / (signs.known + sizes.half_known)
    unknown *= 1 + sizes.cover * both_hide - BARE_OVERLAP * bare
    # A flaw is often taken for part of a cover, so these two fade with `unlike` more slowly than the others.
    unknown += sizes.foreign * signs.foreign * (1 - unlike) * (1 - both_hide)
    oddity = sizes.oddity * signs.oddity * (1 - unlike) * (1 - (1 - SAME_COVER) * both_hide)
    oddity *= np.maximum(same_camera, ODD_ANY_CAMERA)
    # A mask reads as a lens, so only bare faces can tell.
    distortion = np.minimum(probe[DISTORTION], photos[:, DISTORTION])
    lens = sizes.lens * bare * np.maximum(distortion - NATURAL_DISTORTION, 0)
    return (
        flaw + unknown + oddity + lens + sizes.outsiders * signs.outsiders * same_parts,
        oddity + unknown * is_local,
    )
