"""Capture likeness: the cosine between two capture embeddings, and the allowance that is made for it."""

import numpy as np

from demiface.scoring.constants import Constants
from demiface.template.conditions import CAPTURE, DISTORTION, EYES, MOUTH
from demiface.types import Floats

MOST_ALIKE = 40
"""The allowance compares a person with this many people of the cohort: those captured most like the probe."""
MAYBE_ALIKE, ALIKE = 0.45, 0.6
"""Two photos count as captured alike from the second likeness up, and not at all below the first."""
WARPED = 0.4
"""Two faces that both have this distortion count as captured identically, and with more they pay more."""


def between(first: Floats, second: Floats) -> Floats:
    """The likeness of each pair, from conditions. A person's conditions give the mean over their photos."""
    return first[..., CAPTURE] @ second[..., CAPTURE].T


def to_probe(probe: Floats, people: Floats, constants: Constants) -> Floats:
    """The likeness of each person to the probe, raised where the capture embedding is known to miss some.

    It barely sees a warp, and it cannot see one camera behind two different covers.
    """
    both = np.minimum(probe[: CAPTURE.start], people[:, : CAPTURE.start])
    covered = constants.likeness_under_covers * np.maximum(both[:, EYES], both[:, MOUTH])
    return np.maximum(between(probe, people), np.maximum(covered, both[:, DISTORTION] / WARPED))


def highest(likenesses: Floats) -> Floats:
    """The MOST_ALIKE highest of a cohort's likenesses to the probe. A smaller cohort is padded with zeros."""
    return np.sort(np.concatenate([likenesses, np.zeros(MOST_ALIKE, np.float32)]))[-MOST_ALIKE:]


def are_alike(likenesses: Floats) -> Floats:
    """From 0 to 1: how surely each two photos were captured alike."""
    return np.clip((likenesses - MAYBE_ALIKE) / (ALIKE - MAYBE_ALIKE), 0, 1)


def allowance(own: Floats, cohort: Floats, cohort_size: Floats, constants: Constants) -> Floats:
    """What is taken from the score of each person, whose likeness to the probe is `own`.

    `cohort` comes from `highest`. As far as the cohort was captured like the probe, its mean score already
    holds the effect of that, so only a person's likeness beyond the cohort's counts in full.
    """

    def rescaled(likenesses: Floats) -> Floats:
        return np.maximum(likenesses - constants.least_likeness, 0) / (1 - constants.least_likeness)

    people = np.minimum(cohort_size, MOST_ALIKE) + constants.prior_people
    shared, usual = rescaled(own), rescaled(cohort).sum(-1, keepdims=True) / people
    beyond = np.clip(constants.allowance * (shared - usual), 0, constants.most_allowed)
    return beyond + constants.residual_allowance * shared
