"""Whether a face is good enough to be compared, after ISO/IEC 29794-5. It reads pixels only.

docs/quality.md gives each measure, its limit and the reason for it.
"""

from collections.abc import Sequence

from demiface.quality import exposure, patterns, pose, sharpness
from demiface.quality.limits import problems_of
from demiface.quality.region import region_of
from demiface.types import PARTS, AlignedFace, OcclusionMap, Quality

UNDER_A_MASK = 0.5


def measure_quality(faces: Sequence[AlignedFace], maps: Sequence[OcclusionMap]) -> list[Quality]:
    """The quality of each face, judged on what `maps` leave visible."""
    qualities = []
    for face, occlusion in zip(faces, maps, strict=True):
        region = region_of(face, occlusion)
        measures = pose.measures(face) | exposure.measures(region) | patterns.measures(region)
        measures |= sharpness.measures(region, measures["eye_distance"])
        # A mask reads as a lens.
        measures["distortion"] *= 1 - UNDER_A_MASK * float(occlusion.shares[PARTS.index("mouth")])
        qualities.append(Quality(problems_of(measures), measures))
    return qualities
