"""From embeddings to directions, and from a cosine to a score against the cohort."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.scoring import conditions
from demiface.scoring.conditions import EYES, MOUTH, Cover
from demiface.scoring.reference import Reference, damped
from demiface.scoring.vectors import unit
from demiface.types import Floats, Integers

MEAN_PRIOR, SPREAD_PRIOR = 10, 30
"""The reference's mean and spread count as much as this many people of the cohort."""
OUTLIER = 3.5
NEIGHBOURS = 10
NEIGHBOUR_WEIGHT, NEIGHBOUR_SLACK = 1.5, 0.45


@dataclass(frozen=True, eq=False)
class Space:
    """Where faces are compared: centred by cover, and rid of what flaws add and of what a gallery shares.

    `members` (people, length) are the directions that the gallery's `mean` is taken over, with those of a
    calibration, `count` in all. `share` (1,) is how much of the mean's `axis` (1, length) is taken away.
    """

    reference: Reference
    members: Floats
    mean: Floats
    count: int
    axis: Floats
    share: Floats

    @classmethod
    def of(
        cls,
        reference: Reference,
        embeddings: Floats,
        described: Floats,
        site: Floats | float = 0.0,
        site_people: int = 0,
    ) -> Space:
        """From one photo of each of the first people, as they are stored, and a calibration's mean."""
        members = unit(
            reference.whitened(embeddings[:, 0] - reference.centres[conditions.cover_of(described)])
        )
        count = len(members) + site_people
        mean = ((members.sum(0) + site_people * site) / count).astype(np.float32)
        # James and Stein's shrinkage: chance alone gives the mean of n directions a squared length of 1/n.
        share = max(0.0, 1 - 1 / (count * float(mean @ mean) + 1e-9))
        return cls(reference, members, mean, count, unit(mean[None]), np.array([share], np.float32))

    def probes(self, embeddings: Floats, covers: Integers) -> Floats:
        """(frames, length), not yet of unit length."""
        return damped(
            self.reference.whitened(embeddings - self.reference.centres[covers]), self.axis, self.share
        )

    def pulled_back(self, direction: Floats) -> Floats:
        """The transpose of `probes`: what a part of an embedding must be multiplied by to give its term."""
        return self.reference.whitened(damped(direction, self.axis, self.share))

    def enrolled(self, embeddings: Floats, described: Floats, owners: Integers) -> tuple[Floats, Floats]:
        """Unit directions (photos, covers, length), and each photo's mean cosine to the other people."""
        centres = self.reference.centres
        own = centres[conditions.cover_of(described)][:, None]
        # A row for a covered probe is half the face as it is, and half under that cover.
        drawn = np.array([0, 0.5, 0.5], np.float32)[:, None]
        whitened = self.reference.whitened(embeddings - own - drawn * (centres - own))
        plain, is_member = unit(whitened[:, Cover.NONE]), owners < len(self.members)
        to_self = np.einsum("ij,ij->i", plain, self.members.take(owners, 0, mode="clip")) * is_member
        to_others = (plain @ self.mean * self.count - to_self) / np.maximum(self.count - is_member, 1)
        return unit(damped(whitened, self.axis, self.share)), to_others


def spread_of(reference: Reference, probe: Floats, enrolled: Floats) -> Floats:
    """(people,): the standard deviation of an impostor's cosine, which a shared cover widens."""
    bare, eyes, mouth = reference.spreads.tolist()
    wider = (
        max(eyes - bare, 0) * probe[EYES] * enrolled[:, EYES]
        + max(mouth - bare, 0) * probe[MOUTH] * enrolled[:, MOUTH]
    )
    return bare + wider


def cohort_statistics(scores: Floats, least_spread: float) -> tuple[Floats, float, float]:
    """The cohort's scores with outliers capped, their mean and their spread, each drawn towards the prior."""
    if not len(scores):
        return scores, 0.0, least_spread
    # The same person under a second name is no impostor, and must not set the threshold.
    capped = np.minimum(scores, np.partition(scores, len(scores) // 2)[len(scores) // 2] + OUTLIER)
    mean = float(capped.sum()) / (len(capped) + MEAN_PRIOR)
    variance = (float(np.square(capped - mean).sum()) + SPREAD_PRIOR * least_spread**2) / (
        len(capped) + SPREAD_PRIOR
    )
    return capped, mean, max(variance**0.5, least_spread)


def neighbour_lift(reference: Reference, probe: Floats, candidates: Floats, cosines: Floats) -> Floats:
    """(candidates,), in spreads: adaptive S-norm, over the reference faces that are nearest each candidate.

    A mate resembles the candidate's neighbours only as far as the candidate does, times their cosine. What
    the probe has beyond that, it shares with a kind of photo and not with the person.
    """
    near = np.concatenate([probe[None], candidates]) @ reference.directions.T
    nearest = np.argpartition(near[1:], -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]
    excess = near[0][nearest].sum(1) - cosines * np.take_along_axis(near[1:], nearest, 1).sum(1)
    return NEIGHBOUR_WEIGHT * np.maximum(
        excess / NEIGHBOURS / reference.spreads[Cover.NONE] - NEIGHBOUR_SLACK, 0
    )
