"""The check for ID photos: there must be one face, of usable quality, with eyes, nose and mouth in view."""

from collections.abc import Sequence

from demiface.results import in_words
from demiface.types import QUALITY_ADVICE, FaceAnalysis, Problem

_NEEDED_IN_VIEW = ("eyes", "nose", "mouth")
MOST_CLIPPED = 0.25
"""The largest share of the face that may be overexposed. This is stricter than the limit for a search."""


def why_not_clear(faces: Sequence[FaceAnalysis]) -> Problem | None:
    """The reason why a photo with these faces fails the check, or None if it passes."""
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
    quality = faces[0].quality
    if quality.usable and quality.measures["clipped"] > MOST_CLIPPED:
        return Problem("poor_photo", QUALITY_ADVICE["too_bright"])
    return quality.reason
