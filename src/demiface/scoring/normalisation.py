"""From embeddings to directions, and from a cosine to a score against the cohort."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.scoring import conditions, margins
from demiface.scoring.conditions import EYES, MOUTH, Cover
from demiface.scoring.oddity import UsualLook
from demiface.scoring.reference import Reference
from demiface.scoring.vectors import unit
from demiface.types import Floats, Integers

MEAN_PRIOR, SPREAD_PRIOR = 10, 100
"""The reference's mean and spread count as much as this many people of the cohort."""
POPULATION_LIFT, POPULATION_PEOPLE = 0.8, 60
"""In spreads: what any population shares and the reference lacks, until the gallery's mean takes it away."""
CAMERA_PRIOR = 10
LOCAL_SPREAD_PRIOR = 20
"""The spread of local texture differs far more from one camera to the next."""
DRAWN_SHARE = 0.4
"""A matched cover widens the spread by this share of what a real one does."""
OUTLIER = 3.5
NEIGHBOURS = 10
NEIGHBOUR_WEIGHT, NEIGHBOUR_SLACK = 1.5, 0.45


@dataclass(frozen=True, eq=False)
class Space:
    """Where faces are compared: centred by cover, and rid of what flaws add and of what a gallery shares.

    `means` (covers, length) are the gallery's mean directions, over `members` (people, length) and the people
    of a calibration, `count` in all. `shares` (covers,) say how much of each of their `axes` is taken away.
    `uniformity` is how far the members share a backdrop, and `look` how their photos look.
    """

    reference: Reference
    members: Floats
    means: Floats
    count: int
    axes: Floats
    shares: Floats
    uniformity: float
    look: UsualLook

    @classmethod
    def of(
        cls,
        reference: Reference,
        embeddings: Floats,
        described: Floats,
        site: Floats | float = 0.0,
        site_people: int = 0,
    ) -> Space:
        """From one photo of each of the first people, as they are stored, and a calibration's means."""
        members = _whitened(reference, embeddings, described)
        count = len(members) + site_people
        means = ((members.sum(0) + site_people * site) / count).astype(np.float32)
        # James and Stein's shrinkage: chance alone gives the mean of n directions a squared length of 1/n.
        shares = np.maximum(1 - 1 / (count * np.square(means).sum(1) + np.float32(1e-9)), 0)
        return cls(
            reference,
            members[:, Cover.NONE].copy(),
            means,
            count,
            unit(means),
            shares,
            margins.uniformity(described),
            UsualLook.of(described),
        )

    @property
    def expected_lift(self) -> float:
        """An impostor's mean score, before the cohort is heard."""
        return POPULATION_LIFT * POPULATION_PEOPLE / (POPULATION_PEOPLE + self.count - 1)

    def probes(self, embeddings: Floats, covers: Integers) -> Floats:
        """(frames, length), not yet of unit length."""
        return self._damped(self.reference.whitened(embeddings - self.reference.centres[covers]), covers)

    def pulled_back(self, directions: Floats) -> Floats:
        """The transpose of `probes`, on (covers, length): a part of an embedding times this is its term."""
        return self.reference.whitened(self._damped(directions, slice(None)))

    def enrolled(self, embeddings: Floats, described: Floats, owners: Integers) -> tuple[Floats, Floats]:
        """Unit directions (photos, covers, length), and each photo's mean cosine to the other people."""
        whitened = _whitened(self.reference, embeddings, described)
        plain, is_member = whitened[:, Cover.NONE], owners < len(self.members)
        to_self = np.einsum("ij,ij->i", plain, self.members.take(owners, 0, mode="clip")) * is_member
        to_all = plain @ self.means[Cover.NONE] * self.count
        return unit(self._damped(whitened, slice(None))), (to_all - to_self) / np.maximum(
            self.count - is_member, 1
        )

    def _damped(self, rows: Floats, covers: Integers | slice) -> Floats:
        axes = self.axes[covers]
        return rows - ((rows * axes).sum(-1) * self.shares[covers])[..., None] * axes


def _whitened(reference: Reference, embeddings: Floats, described: Floats) -> Floats:
    """Stored rows as unit directions. One for a covered probe is half the face as it is, half under cover."""
    own = reference.centres[conditions.cover_of(described)][:, None]
    drawn = np.array([0, 0.5, 0.5], np.float32)[:, None]
    centred = embeddings - own - drawn * (reference.centres - own)
    return unit(reference.whitened(centred.reshape(-1, centred.shape[-1]))).reshape(centred.shape)


def spread_of(reference: Reference, probe: Floats, enrolled: Floats) -> Floats:
    """(people,): the standard deviation of an impostor's cosine, which a shared cover widens."""
    bare, eyes, mouth = reference.spreads.tolist()
    theirs = np.maximum(enrolled[:, [EYES, MOUTH]], 0 if reference.is_local else DRAWN_SHARE)
    return bare + theirs @ (np.maximum([eyes - bare, mouth - bare], 0) * probe[[EYES, MOUTH]]).astype(
        np.float32
    )


def cohort_statistics(scores: Floats, space: Space, least_spread: float) -> tuple[Floats, float, float]:
    """The cohort's scores with outliers capped, their mean and their spread, each drawn towards the prior."""
    if not len(scores):
        return scores, space.expected_lift, least_spread
    # The same person under a second name is no impostor, and must not set the threshold.
    capped = np.minimum(scores, np.partition(scores, len(scores) // 2)[len(scores) // 2] + OUTLIER)
    mean = (float(capped.sum()) + MEAN_PRIOR * space.expected_lift) / (len(capped) + MEAN_PRIOR)
    prior = LOCAL_SPREAD_PRIOR if space.reference.is_local else SPREAD_PRIOR
    variance = (float(np.square(capped - mean).sum()) + prior * least_spread**2) / (len(capped) + prior)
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
