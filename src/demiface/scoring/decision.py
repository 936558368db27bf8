"""From scores to an outcome: a name only when the evidence settles it."""

from statistics import NormalDist

from demiface.scoring.conditions import EYES, MOUTH, UNUSABLE
from demiface.types import Floats, Outcome, Problem, Quality

FEWEST_PEOPLE = 10
"""A smaller gallery is searched at the threshold of one this size."""
ALLOWANCE, TAIL, TAIL_FROM = 0.2, 0.3, 3.7
"""Look-alikes are more common than a normal distribution has them, and the more so the further out."""
TELLING_SHARE, DISSENT_SHARE = 0.75, 0.4
HIDDEN = 0.6
LEAD = 0.5
"""The best score must beat the next by this much."""
RIVAL_SHARE = 0.75
"""A second person above the threshold is a rival if they reach this share of the best score."""

TOO_COVERED = Problem(
    "too_covered", "The eyes, nose and mouth are all hidden. Uncover the eyes or the mouth."
)
POOR_ENROLMENT = Problem(
    "poor_enrolment",
    "The photo that this face is compared with is of poor quality, or hides the eyes, nose and mouth. "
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
CROWDED = Problem(
    "too_close",
    "The face fits several people, whose photos may share a flaw or a camera with it. Add clearer photos.",
)
UNKNOWN_CAMERA = Problem(
    "unknown_camera",
    "The faces are alike, but too few people were enrolled by the same camera to rule it out as the cause. "
    "Enrol ten people or more with one camera, calibrate the gallery, or use clearer photos.",
)
MIXED_FRAMES = Problem(
    "mixed_frames", "The frames do not all seem to show one person. Try again, one at a time."
)


def threshold(false_match: float, people: int = 1) -> float:
    """The score that an impostor reaches, with any of so many people, in this share of attempts."""
    quantile = -NormalDist().inv_cdf(max(false_match / people, 1e-300))
    return quantile + ALLOWANCE + TAIL * max(quantile - TAIL_FROM, 0)


def gate(quality: Quality, conditions: Floats) -> Problem | None:
    """Why this face could support no match, and so is not enrolled."""
    return quality.reason or (TOO_COVERED if _is_all_cover(conditions) else None)


def decide(
    best: float, second: float, needed: float, probe: Floats, enrolled: Floats
) -> tuple[Outcome, Problem | None]:
    """`probe` and `enrolled` are the best conditions under which the face and the best person were seen."""
    is_poorly_enrolled = enrolled[UNUSABLE] or _is_all_cover(enrolled)
    if _is_all_cover(probe) and (is_poorly_enrolled or not best >= needed):
        return Outcome.INCONCLUSIVE, TOO_COVERED
    if is_poorly_enrolled:
        return Outcome.INCONCLUSIVE, POOR_ENROLMENT
    if not best >= needed:
        if all(max(probe[part], enrolled[part]) > HIDDEN for part in (EYES, MOUTH)):
            return Outcome.INCONCLUSIVE, LITTLE_IN_COMMON
        return Outcome.NO_MATCH, None
    if best - second < LEAD or second >= max(needed, RIVAL_SHARE * best):
        return Outcome.INCONCLUSIVE, TOO_CLOSE
    return Outcome.MATCH, None


def is_crowded(best: float, crowd: float, needed: float) -> bool:
    """What lifts several people over the threshold is no likeness of one. The best must pass without it."""
    return best - max(crowd - needed, 0) < needed


def are_mixed(by_frame: Floats, weights: Floats, best: int, needed: float) -> bool:
    """Whether the frames show different people, from each frame's own scores (frames, people).

    They do if one frame is somebody else's, or if one shows enough to be the best person's and is not.
    """
    own, top = by_frame[:, best], by_frame.max(1)
    if own.max() < needed:
        return False
    telling = weights >= TELLING_SHARE * weights[own.argmax()]
    anothers = (weights >= DISSENT_SHARE * weights.max()) & (top >= needed + LEAD) & (own < top / 2)
    return bool(anothers.any() or own[telling].min() < min(DISSENT_SHARE * own.max(), needed))


def _is_all_cover(conditions: Floats) -> bool:
    return bool((conditions[EYES : MOUTH + 1] > HIDDEN).all())
