"""The space in which embeddings are compared."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.methods.vectors import unit
from demiface.scoring.reference import Reference
from demiface.template import conditions
from demiface.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Space:
    """Embeddings are centred by cover, and lose what flaws add and what the whole gallery shares.

    `means` (covers, length) are the gallery's mean directions.
    `shares` (covers,) say how much of an embedding's part along each of those is taken away.
    """

    reference: Reference
    means: Floats
    shares: Floats

    @classmethod
    def of(
        cls,
        reference: Reference,
        owners: Integers,
        rows: Floats,
        site: Floats | float = 0,
        site_people: int = 0,
    ) -> Space:
        """From packed templates and their people, and from the means of a calibration."""
        embeddings, own_conditions = conditions.unpacked(rows)
        weights = conditions.weight_of(own_conditions)[:, None, None]
        people = np.zeros((owners.max() + 1, *embeddings.shape[1:]), np.float32)
        np.add.at(people, owners, weights * _whitened(reference, rows))
        count = len(people) + site_people
        means = ((unit(people).sum(0) + site_people * site) / count).astype(np.float32)
        # James and Stein's shrinkage: chance alone gives the mean of n directions a squared length of 1/n.
        shares = np.maximum(1 - 1 / (count * np.square(means).sum(1) + np.float32(1e-9)), 0)
        return cls(reference, means, shares)

    def probes(self, embeddings: Floats, covers: Integers) -> Floats:
        """Directions with shape (frames, length), not yet of unit length."""
        return self._damped(self.reference.whitened(embeddings - self.reference.centres[covers]), covers)

    def pulled_back(self, directions: Floats) -> Floats:
        """The transpose of `probes`, on (covers, length). It splits a cosine over an embedding's parts."""
        return self.reference.whitened(self._damped(directions, slice(None)))

    def enrolled(self, rows: Floats) -> Floats:
        """Unit directions with shape (photos, covers, length), from packed templates."""
        return unit(self._damped(_whitened(self.reference, rows), slice(None)))

    def _damped(self, rows: Floats, covers: Integers | slice) -> Floats:
        axes = unit(self.means[covers])
        return rows - ((rows * axes).sum(-1) * self.shares[covers])[..., None] * axes


def _whitened(reference: Reference, rows: Floats) -> Floats:
    """An embedding for a covered probe is partly under a drawn cover, and so is the centre taken from it."""
    embeddings, own_conditions = conditions.unpacked(rows)
    own = reference.centres[conditions.cover_of(own_conditions)][:, None]
    centred = embeddings - own - conditions.DRAWN_SHARES[:, None] * (reference.centres - own)
    return unit(reference.whitened(centred.reshape(-1, centred.shape[-1]))).reshape(centred.shape)
