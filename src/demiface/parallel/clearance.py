"""The gate for ID photos: one face, with its eyes, nose and mouth in view, and of usable quality."""

from collections.abc import Sequence

from demiface.results import in_words
from demiface.types import FaceAnalysis, Problem

_NEEDED_IN_VIEW = ("eyes", "nose", "mouth")


def why_not_clear(faces: Sequence[FaceAnalysis]) -> Problem | None:
    if len(faces) > 1:
        return Problem("several_faces", f"The photo holds {len(faces)} faces. Take one of this person alone.")
    occlusion = faces[0].map.occlusion
    if occlusion.covered:
        parts = in_words([part for part in occlusion.parts if part in _NEEDED_IN_VIEW]) or "face"
        return Problem("covered", f"Something covers the {parts}. Take the photo again without it.")
    if outside := [part for part in occlusion.unseen if part in _NEEDED_IN_VIEW]:
        return Problem(
            "cut_off", f"The photo's edge cuts off the {in_words(outside)}. Take it from further back."
        )
    return faces[0].quality.reason
