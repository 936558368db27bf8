"""The space in which embeddings are compared."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.methods.vectors import shortened, unit
from demiface.scoring import rerank
from demiface.scoring.reference import Reference
from demiface.template import conditions
from demiface.template.pooled import Records, pool
from demiface.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Space:
    """Embeddings are centred for their cover. Then what flaws add and what the gallery shares is removed.

    `means` (covers, length) are the gallery's mean directions.
    `shares` (covers,) say how much of an embedding's part along each of those is taken away.
    """

    reference: Reference
    means: Floats
    shares: Floats

    @classmethod
    def of(
        cls, reference: Reference, people: Floats, site: Floats | float = 0, site_people: int = 0
    ) -> Space:
        """From people's whitened directions (people, covers, length), and from the means of a calibration."""
        count = max(len(people) + site_people, 1)
        means = ((people.sum(0) + site_people * site) / count).astype(np.float32)
        return cls(reference, means, _shrinkage(means, count))

    def probes(self, embeddings: Floats, covers: Integers) -> Floats:
        """Directions with shape (frames, length), not yet of unit length."""
        return self._damped(self.reference.whitened(embeddings - self.reference.centres[covers]), covers)

    def pulled_back(self, directions: Floats, covers: Integers) -> Floats:
        """The transpose of `probes`. With it a cosine can be split over the parts of an embedding."""
        return self.reference.whitened(self._damped(directions, covers))

    def enrolled(self, rows: Floats) -> Floats:
        """Unit directions with shape (photos, covers, length), from packed templates."""
        return unit(self._damped(whitened(self.reference, rows), slice(None)))

    def _damped(self, rows: Floats, covers: Integers | slice) -> Floats:
        return shortened(rows, unit(self.means[covers]), self.shares[covers])


def _shrinkage(means: Floats, count: int) -> Floats:
    """James and Stein's: chance alone gives the mean of n directions a squared length of 1/n."""
    return np.maximum(1 - 1 / (count * np.square(means).sum(1) + np.float32(1e-9)), 0)


def pooled(reference: Reference, photos: Integers, owners: Integers, rows: Floats) -> Records:
    """A record for each person, from their photos' packed templates. It depends on nobody else's photos."""
    return pool(photos, owners, whitened(reference, rows), conditions.unpacked(rows)[1], rerank.MOST_PHOTOS)


def whitened(reference: Reference, rows: Floats) -> Floats:
    """Unit directions (photos, covers, length) from packed templates, centred and with flaws damped.

    The embedding for a covered probe is mixed with one under a drawn cover, so its centre is mixed alike.
    """
    embeddings, own_conditions = conditions.unpacked(rows)
    own = reference.centres[conditions.cover_of(own_conditions)][:, None]
    centred = embeddings - own - conditions.DRAWN_SHARES[:, None] * (reference.centres - own)
    return unit(reference.whitened(centred.reshape(-1, centred.shape[-1]))).reshape(centred.shape)
