"""Which parts of a face an outline hides."""

from collections.abc import Callable

import numpy as np

from demiface import geometry
from demiface.occlusion.outliner import OUTLINE_TO_FRAME, SIDE
from demiface.types import CROP_SIDE, PARTS, Floats, Mask, Occlusion

HIDDEN_SHARE = 0.2
"""A part is covered, or unseen, when this much of it is. Either eye is enough for the eyes."""

_X, _Y = geometry.moved(np.dstack(np.meshgrid(range(SIDE), range(SIDE))), OUTLINE_TO_FRAME).transpose(2, 0, 1)


def _oval(centre: Floats | tuple[float, float], half_width: float, half_height: float) -> Mask:
    return ((_X - centre[0]) / half_width) ** 2 + ((_Y - centre[1]) / half_height) ** 2 <= 1


FACE = _oval((56, 68), 42, 52)
_FOREHEAD = _oval((56, 28), 26, 9)


def regions(landmarks: Floats) -> dict[str, list[Mask]]:
    """Where each part lies on the outline, given the landmarks in the face frame."""
    left, right, nose, *corners = np.clip(landmarks, 8, 104)
    return {
        "forehead": [_FOREHEAD],
        "eyes": [_oval(left, 8, 4.5), _oval(right, 8, 4.5)],
        "nose": [_oval(nose - [0, 2], 10, 8)],
        "mouth": [_oval(np.mean(corners, axis=0), max(8, abs(corners[1][0] - corners[0][0]) / 2 + 1), 6)],
    }


def shares(
    outline: Floats | Mask, landmarks: Floats, of_both_eyes: Callable[[list[float]], float] = max
) -> dict[str, float]:
    return {
        part: of_both_eyes([float(outline[area].mean()) for area in areas])
        for part, areas in regions(landmarks).items()
    }


def judged(chance: Floats, seen: Floats, landmarks: Floats, frame_to_crop: Floats) -> Occlusion:
    """`chance` and `seen` lie on the outline's grid, and `landmarks` in the face frame."""
    hidden, outside = shares(chance > 0.5, landmarks), shares(seen == 0, landmarks)
    parts = tuple(part for part in PARTS if hidden[part] >= HIDDEN_SHARE)
    to_outline = geometry.inverse(geometry.chained(OUTLINE_TO_FRAME, frame_to_crop))
    on_face = (chance * FACE).astype(np.float32)
    return Occlusion(
        covered=any(part != "forehead" for part in parts),
        fraction=float((on_face[FACE] > 0.5).mean()),
        parts=parts,
        unseen=tuple(part for part in PARTS if outside[part] >= HIDDEN_SHARE),
        outline=geometry.sampled(on_face, to_outline, (CROP_SIDE, CROP_SIDE)) > 0.5,
    )
