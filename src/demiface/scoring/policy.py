"""Every outcome and its reason, for photos, bursts and visits."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from demiface.scoring.constants import Constants
from demiface.template.conditions import EYES, MOUTH, UNUSABLE
from demiface.types import Floats, Mask, Outcome, Problem, Quality

FEWEST_PEOPLE = 10
"""A smaller gallery is searched at the threshold of one this size."""
LEAD, RIVAL_SHARE = 0.5, 0.75
"""The best score must lead by LEAD, and no second one above the threshold may reach RIVAL_SHARE of it."""
HIDDEN = 0.6
"""A part of the face is out of view when this share of it is hidden."""
AS_CLEAR_SHARE, DISSENT_SHARE = 0.75, 0.4
"""Shares of the best frame's weight and score. See `are_mixed`."""
ONE_CAMERA = 0.6, 0.4
"""The likeness from which two photos count as one camera's: covered alike, and with a cover on only one."""


class Decision(NamedTuple):
    outcome: Outcome
    reason: Problem | None = None


def _inconclusive(code: str, *message: str) -> Decision:
    return Decision(Outcome.INCONCLUSIVE, Problem(code, " ".join(message)))


def _no_match(code: str, message: str) -> Decision:
    return Decision(Outcome.NO_MATCH, Problem(code, message))


MATCH, NO_MATCH = Decision(Outcome.MATCH), Decision(Outcome.NO_MATCH)
TOO_COVERED = _inconclusive("too_covered", "The eyes, nose and mouth are all hidden. Uncover one of them.")
POOR_ENROLMENT = _inconclusive(
    "poor_enrolment",
    "The photo that this face is compared with is of poor quality, or hides the eyes, nose and mouth.",
    "Use a clearer one.",
)
LITTLE_IN_COMMON = _inconclusive(
    "little_in_common",
    "No part of the face is in view on both sides. Try again uncovered, or enrol an uncovered photo.",
)
TOO_CLOSE = _inconclusive(
    "too_close",
    "The face fits two people about equally. If they are one person, merge them; else add clearer photos.",
)
SHARED_CAMERA = _inconclusive(
    "unknown_camera",
    "The faces are alike, but the photos share a camera, a flaw or a cover that may be the cause.",
    "Try again with a clearer, uncovered photo.",
)
OTHER_CAMERA = _inconclusive(
    "other_camera",
    "The photos seem to come from different cameras, which the classic recipe cannot compare.",
    "Use the deep recipe.",
)
MIXED_FRAMES = _inconclusive("mixed_frames", "The frames seem to show several people. Come one at a time.")
# The gallery and the video code know when the following apply, and use them in place of a verdict.
SEVERAL_FACES = _inconclusive("several_faces", "Some frames hold several faces. Try again alone.")
NAMED_TWICE = _inconclusive("named_twice", "Another face in view has this name. Show one face at a time.")
NOT_LIVE = _inconclusive(
    "not_live",
    "The face has not shown itself live. Turn the head slowly to each side, with no screen in view.",
)
NO_MATCH_YET = _no_match("no_match", "The face fits nobody so far.")
NO_PHOTO = _inconclusive("poor_enrolment", "This person has no photo to compare with. Enrol one first.")
EMPTY_GALLERY = _no_match("empty_gallery", "The gallery is empty. Enrol someone first.")
ALL_EXPIRED = _no_match("empty_gallery", "Everyone in the gallery has expired, or lacks a usable photo.")
EXPIRED = _no_match("expired", "This person's enrolment has expired.")


class Standing(NamedTuple):
    """How the best or the claimed person stands after one attempt.

    `rival` is the next best score. `probe` and `enrolled` are the best conditions that each side offers.
    """

    score: float
    rival: float
    threshold: float
    allowance: float
    likeness: float
    probe: Floats
    enrolled: Floats
    has_mixed_frames: bool


def threshold(false_match: float, people: int, constants: Constants) -> float:
    """The score that an impostor reaches, with any of so many people, in this share of attempts.

    It is the normal quantile, with the first term of the Cornish–Fisher expansion for the skew.
    """
    quantile = -NormalDist().inv_cdf(max(false_match / people, 1e-300))
    return quantile + constants.skew * max(quantile - 1, 0) * (quantile + 1) / 6


def gate(quality: Quality, conditions: Floats) -> Problem | None:
    """Why this face could support no match, and so is not enrolled."""
    return quality.reason or (TOO_COVERED.reason if _is_all_cover(conditions) else None)


def poor_photo(quality: Quality) -> Decision:
    """The decision on a face whose quality is too poor to use."""
    return Decision(Outcome.INCONCLUSIVE, quality.reason)


def decide(standing: Standing, qualities: list[Quality], constants: Constants) -> Decision:
    """The outcome of an attempt, whose frames have these `qualities`."""
    probe, enrolled, passes = standing.probe, standing.enrolled, standing.score >= standing.threshold
    if not any(quality.usable for quality in qualities):
        return poor_photo(qualities[-1])
    if standing.has_mixed_frames:
        return MIXED_FRAMES
    is_poorly_enrolled = enrolled[UNUSABLE] or _is_all_cover(enrolled)
    if _is_all_cover(probe) and (is_poorly_enrolled or not passes):
        return TOO_COVERED
    if is_poorly_enrolled:
        return POOR_ENROLMENT
    if passes:
        return MATCH if leads(standing.score, standing.rival, standing.threshold) else TOO_CLOSE
    if all(max(probe[part], enrolled[part]) > HIDDEN for part in (EYES, MOUTH)):
        return LITTLE_IN_COMMON
    if not can_judge(standing.likeness, probe, enrolled, constants):
        return OTHER_CAMERA
    return SHARED_CAMERA if standing.score + standing.allowance >= standing.threshold + LEAD else NO_MATCH


def leads(best: Floats | float, rival: Floats | float, needed: Floats | float) -> Mask:
    """Whether the best score is clearly ahead of the next."""
    return np.logical_and(best - rival >= LEAD, rival < np.maximum(needed, RIVAL_SHARE * best))


def can_judge(likeness: float, probe: Floats, enrolled: Floats, constants: Constants) -> bool:
    """Whether a low score between photos of this capture likeness means that they show two people."""
    covers_differ = float(np.abs(probe[[EYES, MOUTH]] - enrolled[[EYES, MOUTH]]).max())
    return not constants.needs_one_camera or bool(likeness >= np.interp(covers_differ, (0, 1), ONE_CAMERA))


def are_mixed(own: Floats, top: Floats, weights: Floats, needed: float) -> bool:
    """Whether the frames of one attempt seem to show more than one person.

    Each array has a value for each frame: its score for the person in question, its best score for anyone,
    and its weight. They are mixed if one frame clearly shows someone else, or if it shows as much of the face
    as the best frame does and yet scores far below that frame.
    """
    if own.max() < needed:
        return False
    as_clear = weights >= AS_CLEAR_SHARE * weights[own.argmax()]
    shows_another = (weights >= DISSENT_SHARE * weights.max()) & (top >= needed + LEAD) & (own < top / 2)
    return bool(shows_another.any() or own[as_clear].min() < min(DISSENT_SHARE * own.max(), needed))


def _is_all_cover(conditions: Floats) -> bool:
    return bool((conditions[EYES : MOUTH + 1] > HIDDEN).all())
