"""Score normalisation: a similarity less the cohort's mean, in units of the cohort's standard deviation."""

from typing import NamedTuple

import numpy as np

from demiface.scoring.constants import Constants
from demiface.scoring.likeness import MAYBE_ALIKE
from demiface.types import Floats

OUTLIER = 3.5
"""A similarity counts as at most this far above the median, since it may be one person's under two names."""
NEIGHBOURS = 3
"""A person's neighbours are this many others: those whose photos were captured most like theirs."""
NEIGHBOURS_SLACK = 1.5
"""Chance lifts the median of three impostors' similarities this far about once in a hundred times."""


class Cohort(NamedTuple):
    """A summary of the probe's similarities to people who are taken to be impostors. Each has shape (1,)."""

    size: Floats
    mean: Floats
    variance: Floats


def cohort_of(similarities: Floats, site_people: int = 0) -> Cohort:
    """The people of a calibration join with a mean of zero, because the space is centred on them."""
    count = len(similarities)
    if count:
        median = np.partition(similarities, count // 2)[count // 2]
        similarities = np.minimum(similarities, median + OUTLIER)
    size = count + site_people
    mean = similarities.sum() / max(size, 1)
    variance = (similarities @ similarities + site_people) / max(size, 1) - mean**2
    return Cohort(*np.array([[size], [mean], [variance]], np.float32))


def of_neighbours(similarities: Floats, likenesses: Floats) -> Floats:
    """For each listed person, the median similarity of the probe to that person's neighbours.

    A flaw that a few enrolled photos share with the probe raises all of their similarities, and hardly moves
    the cohort's mean. `likenesses` (listed, others) are to the people whose `similarities` are given. Anyone
    who was not captured alike, or is missing, counts as -inf.
    """
    nearest = np.argpartition(-likenesses, min(NEIGHBOURS, likenesses.shape[1]) - 1)[:, :NEIGHBOURS]
    are_alike = likenesses[np.arange(len(nearest))[:, None], nearest] > MAYBE_ALIKE
    found = np.full((len(nearest), NEIGHBOURS), -np.inf, np.float32)
    found[:, : nearest.shape[1]] = np.where(are_alike, similarities[nearest], -np.inf)
    return np.sort(found)[:, NEIGHBOURS // 2]


def mean_and_std(cohort: Cohort, constants: Constants) -> tuple[Floats, Floats]:
    """The cohort's, each shrunk towards its prior. The deviation is never below the reference's, of 1."""
    size, for_mean, for_std = cohort.size, constants.prior_people, constants.prior_people_for_std
    mean = (size * cohort.mean + for_mean * constants.prior_mean) / (size + for_mean)
    variance = (size * (cohort.variance + (cohort.mean - mean) ** 2) + for_std) / (size + for_std)
    return mean, np.sqrt(np.maximum(variance, 1))
