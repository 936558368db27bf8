"""Score normalisation: a similarity less the cohort's mean, in units of the cohort's standard deviation."""

from typing import NamedTuple

import numpy as np

from demiface.scoring.constants import Constants
from demiface.types import Floats

OUTLIER = 3.5
"""A similarity counts as at most this far above the median, since it may be one person's under two names."""


class Cohort(NamedTuple):
    """The similarities of the probe to enrolled people who are taken to be impostors. Each has shape (1,)."""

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


def mean_and_std(cohort: Cohort, constants: Constants) -> tuple[Floats, Floats]:
    """Both are drawn towards their priors. The standard deviation is never below the reference's, of 1."""
    size, for_mean, for_std = cohort.size, constants.prior_people, constants.prior_people_for_std
    mean = (size * cohort.mean + for_mean * constants.prior_mean) / (size + for_mean)
    variance = (size * (cohort.variance + (cohort.mean - mean) ** 2) + for_std) / (size + for_std)
    return mean, np.sqrt(np.maximum(variance, 1))
