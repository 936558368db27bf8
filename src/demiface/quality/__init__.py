"""Measures whether a face is good enough to be compared, following ISO/IEC 29794-5.

docs/quality.md gives each measure and its limit, and docs/results/enrolment.md the evidence for them.
"""

from collections.abc import Sequence

import numpy as np

from demiface.quality import exposure, patterns, pose, sharpness
from demiface.quality.limits import problems_of
from demiface.quality.region import regions_of
from demiface.types import PARTS, AlignedFace, OcclusionMap, Quality

MASK_DISCOUNT = 0.5
"""The aligner mistakes a mask for lens distortion, so a hidden mouth lowers that measure by this share."""


def measure_quality(faces: Sequence[AlignedFace], maps: Sequence[OcclusionMap]) -> list[Quality]:
    """The quality of each face, judged on what `maps` leave visible."""
    if not faces:
        return []
    regions, poses = regions_of(faces, maps), [pose.measures(face) for face in faces]
    columns = exposure.measures(regions) | patterns.measures(regions)
    columns |= sharpness.measures(regions, np.array([each["eye_distance"] for each in poses]))
    qualities = []
    for row, (measures, occlusion) in enumerate(zip(poses, maps, strict=True)):
        measures |= {name: float(column[row]) for name, column in columns.items()}
        measures["distortion"] *= 1 - MASK_DISCOUNT * float(occlusion.shares[PARTS.index("mouth")])
        qualities.append(Quality(problems_of(measures), measures))
    return qualities
