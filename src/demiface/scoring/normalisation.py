"""Centring and whitening, by the reference faces and the gallery."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from demiface.scoring.reference import Reference
from demiface.scoring.vectors import unit
from demiface.types import Floats

CENTRE_PRIOR = 30


@dataclass(frozen=True, eq=False)
class Space:
    centre: Floats

    @classmethod
    def of(cls, reference: Reference, embeddings: Floats, conditions: Floats) -> Space:
        weight = len(embeddings) / (len(embeddings) + CENTRE_PRIOR)
        return cls(weight * embeddings[:, 0].mean(0) + (1 - weight) * reference.embeddings.mean(0))

    def __call__(self, embeddings: Floats) -> Floats:
        return unit(embeddings - self.centre).astype(np.float32)
