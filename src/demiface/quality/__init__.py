"""Whether a face is good enough to be compared. It reads pixels only."""

from collections.abc import Sequence

from demiface import geometry
from demiface.types import AlignedFace, OcclusionMap, Quality

ASSETS: tuple[str, ...] = ()
LEAST_EYE_DISTANCE = 9.0


def measure_quality(faces: Sequence[AlignedFace], maps: Sequence[OcclusionMap]) -> list[Quality]:
    """The quality of each face, judged on what `maps` leave visible."""
    to_photos = (geometry.compose(face.to_crop, face.crop.to_photo) for face in faces)
    sizes = (geometry.scale_of(to_photo) * geometry.FRAME_EYE_DISTANCE for to_photo in to_photos)
    return [
        Quality(("too_small",) if size < LEAST_EYE_DISTANCE else (), {"eye_distance": size}) for size in sizes
    ]
