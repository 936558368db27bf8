"""From scores to an outcome: a name only when the evidence settles it."""

import numpy as np

from demiface.decision.conditions import FEATURES, Condition
from demiface.types import Floats, Outcome, Problem, Verdict

HIDDEN = 0.6
LEAD = 0.5
"""The best score must beat the next by this much."""
RIVAL_SHARE = 0.75
"""A second person who clears the bar too is a rival if they reach this share of the best score."""

TELLING_SHARE, DISSENT_SHARE = 0.75, 0.4

TOO_SMALL = Problem(
    "too_small", "The face is too small to tell who it is. Come closer, or use a larger photo."
)
TOO_COVERED = Problem(
    "too_covered", "The eyes, nose and mouth are all hidden. Uncover the eyes or the mouth."
)
POOR_ENROLMENT = Problem(
    "poor_enrolment",
    "The photo that this face is compared with is too small, or hides the eyes, nose and mouth. "
    "Use a clearer one.",
)
LITTLE_IN_COMMON = Problem(
    "little_in_common",
    "No part of the face is in view on both sides. Try again uncovered, or enrol an uncovered photo.",
)
TOO_CLOSE = Problem(
    "too_close",
    "The face fits two people about equally. If they are one person, merge them; else add clearer photos.",
)
UNKNOWN_CAMERA = Problem(
    "unknown_camera",
    "The faces are alike, but too few people were enrolled by the same camera to rule it out as the cause. "
    "Enrol ten people or more with one camera, calibrate the gallery, or use the deep recipe.",
)
MIXED_FRAMES = Problem(
    "mixed_frames", "The frames do not all seem to show one person. Try again, one at a time."
)


def verdict(
    scores: Floats, person: int, threshold: float, probe: Floats, enrolled: Floats, rivals: bool
) -> Verdict:
    """`probe` and `enrolled` are the best conditions under which the face and this person were seen."""

    def undecided(reason: Problem) -> Verdict:
        return Verdict(Outcome.INCONCLUSIVE, None, reason, threshold, scores)

    best = scores[person]
    all_cover = [(side[FEATURES] > HIDDEN).all() for side in (probe, enrolled)]
    if probe[Condition.SMALL] >= 1:
        return undecided(TOO_SMALL)
    if enrolled[Condition.SMALL] >= 1:
        return undecided(POOR_ENROLMENT)
    # Two faces that are all cover can only be alike in their cover.
    if all(all_cover):
        return undecided(TOO_COVERED)
    if not best >= threshold:
        if any(all_cover):
            return undecided(TOO_COVERED if all_cover[0] else POOR_ENROLMENT)
        if (np.maximum(probe, enrolled)[[Condition.EYES_HIDDEN, Condition.MOUTH_HIDDEN]] > HIDDEN).all():
            return undecided(LITTLE_IN_COMMON)
        return Verdict(Outcome.NO_MATCH, None, None, threshold, scores)
    if rivals:
        second = max(scores[:person].max(initial=-np.inf), scores[person + 1 :].max(initial=-np.inf))
        if best - second < LEAD or second >= max(threshold, RIVAL_SHARE * best):
            return undecided(TOO_CLOSE)
    return Verdict(Outcome.MATCH, person, None, threshold, scores)


def are_mixed(cosines: Floats, weights: Floats) -> bool:
    """Whether a frame that tells as much as any is far less like the matched person than the best one is."""
    telling = weights >= TELLING_SHARE * weights[cosines.argmax()]
    return bool(cosines[telling].min() < DISSENT_SHARE * cosines.max())
